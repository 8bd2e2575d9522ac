"""What a model call costs. Prices go by the provider's address, so a local model has none."""

from collections.abc import Mapping
from functools import lru_cache


@lru_cache(maxsize=1024)
def is_listed(url: str, model: str) -> bool:
    return url.lower().startswith("https://") and _look_up(url, model, {"input_tokens": 1}) is not None


def cost(url: str, model: str, counts: Mapping[str, int]) -> float | None:
    """Dollars for these counts, named as genai-prices names them, or None if unknown."""
    return _look_up(url, model, counts) if is_listed(url, model) else None


def _look_up(url: str, model: str, counts: Mapping[str, int]) -> float | None:
    import genai_prices

    try:
        price = genai_prices.calc_price(genai_prices.Usage(**counts), model, provider_api_url=url.lower())
    except (LookupError, ValueError):
        return None
    return float(price.total_price)

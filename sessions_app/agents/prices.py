"""What a model call costs. Prices go by the provider's address, so a local model has none."""

from collections.abc import Mapping
from functools import lru_cache

from .protocol import Spec

PROVIDER_URLS = {"anthropic": "https://api.anthropic.com/v1", "openai": "https://api.openai.com/v1"}


def address(spec: Spec) -> str:
    return spec.url.strip() or PROVIDER_URLS.get(spec.provider, "")


def has_price(spec: Spec, model: str = "") -> bool:
    """Whether the price list has this model, or the agent's own. Other kinds report their cost, if any."""
    return spec.kind == "chat" and is_listed(address(spec), model or spec.model)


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

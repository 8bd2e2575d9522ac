"""Time zones by name."""

from difflib import get_close_matches
from functools import cache
from importlib.resources import files

from .errors import TimingError, quote

_REGIONS = ("Africa/", "America/", "Asia/", "Atlantic/", "Australia/", "Europe/", "Indian/", "Pacific/")
# People write "EST" all year round and mean New York's clocks, not a fixed offset.
_SPOKEN = {
    "UTC": "utc gmt z zulu",
    "America/New_York": "et est edt eastern",
    "America/Chicago": "ct cdt central",
    "America/Denver": "mt mst mdt mountain",
    "America/Los_Angeles": "pt pst pdt pacific",
    "Pacific/Honolulu": "hst",
    "Europe/London": "bst uk",
    "Europe/Berlin": "cet cest",
    "Europe/Athens": "eet eest",
    "Asia/Kolkata": "india",
    "Asia/Singapore": "sgt",
    "Asia/Hong_Kong": "hkt",
    "Asia/Tokyo": "jst",
    "Asia/Seoul": "kst",
    "Australia/Sydney": "aest aedt",
    "Pacific/Auckland": "nzst nzdt",
}
ABBREVIATIONS = {word: zone for zone, words in _SPOKEN.items() for word in words.split()}
# IANA's EST and MST have no summer time, which is not what those who write them expect.
_MISLEADING = ("EST", "MST", "Factory")
AMBIGUOUS = {
    "ist": "Asia/Kolkata, Europe/Dublin or Asia/Jerusalem",
    "cst": "America/Chicago or Asia/Shanghai",
}


@cache
def _zones() -> dict[str, str]:
    names = files("tzdata").joinpath("zones").read_text(encoding="ascii").split()
    return {name.lower(): name for name in sorted(names) if name not in _MISLEADING}


@cache
def cities() -> dict[str, str]:
    return {key.rpartition("/")[2]: name for key, name in _zones().items() if name.startswith(_REGIONS)}


def zone_names() -> list[str]:
    return list(_zones().values())


def find_zone(name: object) -> str:
    """The IANA name, from any letter case."""
    if not isinstance(name, str) or not name.strip():
        raise TimingError("Give a time zone by its IANA name, such as 'Europe/Berlin'.", "timezone")
    key = name.strip().lower().replace(" ", "_")
    if zone := _zones().get(key):
        return zone
    known = _zones() if "/" in key else ABBREVIATIONS | cities()
    nearest = AMBIGUOUS.get(key) or "".join(known[near] for near in get_close_matches(key[:60], known, 1))
    advice = f"Did you mean {nearest}?" if nearest else "Use an IANA name, such as 'Europe/Berlin'."
    raise TimingError(f"Unknown time zone {quote(name)}. {advice}", "timezone")

"""Phrases, cron lines and their slots. Pure: the time is always an argument, and results are in UTC."""

from .durations import format_duration, parse_duration
from .errors import MAX_PHRASE, TimingError
from .parsing import parse, parse_instant
from .splitting import split_phrase
from .timing import Due, Timing
from .zones import find_zone, zone_names

__all__ = [
    "MAX_PHRASE",
    "Due",
    "Timing",
    "TimingError",
    "find_zone",
    "format_duration",
    "parse",
    "parse_duration",
    "parse_instant",
    "split_phrase",
    "zone_names",
]

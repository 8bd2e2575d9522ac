"""Cron lines. They are checked here, croniter expands their ranges, and each becomes a WallClock rule."""

import re
from functools import lru_cache
from typing import NamedTuple

from .days import LAST, MONTHS, WEEKDAYS, Days
from .errors import TimingError, quote
from .phrase import Phrase
from .rules import WallClock
from .wall import HOUR, MINUTE
from .words import plain
from .zones import find_zone

MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


class _Field(NamedTuple):
    position: int
    name: str
    low: int
    high: int
    unit: str
    names: tuple[str, ...] = ()


_MINUTES = _Field(0, "minute", 0, 59, "m")
_HOURS = _Field(1, "hour", 0, 23, "h")
_MONTHDAYS = _Field(2, "day of the month", 1, 31, "d")
_MONTHS = _Field(3, "month", 1, 12, " months", MONTHS)
_WEEKDAYS = _Field(4, "weekday", 0, 7, "d", (WEEKDAYS[-1], *WEEKDAYS[:-1]))

_NUMERIC = re.compile(r"[\d*?][\d*?,/#l-]*", re.ASCII | re.IGNORECASE)
_ITEM = re.compile(r"(?:\*|(\w+)(?:-(\w+))?)(?:/(\d{1,4}))?", re.ASCII)
_NTH = re.compile(r"(\w+)#([1-5])|l(\d|[a-z]{3})|(\d|[a-z]{3})#?l", re.ASCII)
_ZONE_PREFIX = re.compile(r"(?:cron_)?tz=(\S+)\s+(.*)", re.IGNORECASE | re.DOTALL)


def is_cron_field(word: str) -> bool:
    return _NUMERIC.fullmatch(word) is not None


def _bare(text: str) -> str:
    return re.sub(r"(?i)^cron:? ", "", plain(text)).strip("\"'` ")


def looks_like_cron(text: str) -> bool:
    words = _bare(text).lower().split()
    if not words:
        return False
    if _ZONE_PREFIX.match(text) or re.fullmatch(r"@(?!every)[a-z]+", words[0]):
        return True
    return any(word.startswith("*") for word in words[:5]) or (
        len(words) >= 5 and all(map(is_cron_field, words[:3]))
    )


def read_cron(text: str) -> tuple[Phrase, WallClock]:
    """A phrase with the zone named before or after the line, if any, and the line's rule."""
    text, zone = _bare(text), ""
    words = text.split()
    if prefixed := _ZONE_PREFIX.fullmatch(text):
        zone, words = find_zone(prefixed[1]), prefixed[2].split()
    elif len(words) in (2, 6) and re.fullmatch(r"utc|[a-z]+/[a-z].+", words[-1], re.IGNORECASE):
        zone = find_zone(words.pop())
    line = " ".join(words).lower()
    return Phrase(zone=zone), cron_rule(MACROS.get(line, line))


@lru_cache(maxsize=8192)
def cron_rule(line: str) -> WallClock:
    if line.startswith("@"):
        raise TimingError(f"{quote(line)} is not a cron macro. Use one of {', '.join(MACROS)}.")
    fields = line.split()
    if len(fields) != 5:
        advice = " For seconds, write an interval such as 'every 30s'." if len(fields) > 5 else ""
        raise TimingError(
            f"A cron line has five fields (minute, hour, day, month, weekday); "
            f"this has {len(fields)}.{advice}"
        )
    minute, hour, monthday, month, weekday = fields
    monthday, weekday = ("*" if field == "?" else field for field in (monthday, weekday))
    days, months = _days(monthday, weekday), _expand(_MONTHS, month)
    days = days._replace(months=() if len(months) == 12 else months)
    return WallClock(days, None, _times(hour, minute), line)


@lru_cache(maxsize=2048)
def _times(hour: str, minute: str) -> tuple[int, ...]:
    minutes = _expand(_MINUTES, minute)
    return tuple(h * HOUR + m * MINUTE for h in _expand(_HOURS, hour) for m in minutes)


@lru_cache(maxsize=2048)
def _days(monthday: str, weekday: str) -> Days:
    numbers: set[int] = set()
    for item in monthday.split(","):
        numbers.update((LAST,) if item == "l" else _expand_item(_MONTHDAYS, item))
    named: set[int] = set()
    nths = set()
    for item in weekday.split(","):
        if nth := _NTH.fullmatch(item):
            nths.add((int(nth[2] or LAST), (_value(_WEEKDAYS, nth[1] or nth[3] or nth[4]) - 1) % 7))
        else:
            named.update((number - 1) % 7 for number in _expand_item(_WEEKDAYS, item))
    all_numbers, all_named = len(numbers - {LAST}) == 31, len(named) == 7
    # Vixie cron: either day field is enough, unless one of them starts with a star.
    either = not monthday.startswith("*") and not weekday.startswith("*")
    if either and (all_numbers or all_named):
        return Days()
    return Days(
        weekdays=() if all_named else tuple(sorted(named)),
        nths=() if all_named else tuple(sorted(nths)),
        monthdays=() if all_numbers else tuple(sorted(numbers)),
        either=either,
        exact=True,
    )


def _expand(field: _Field, text: str) -> tuple[int, ...]:
    return tuple(sorted({value for item in text.split(",") for value in _expand_item(field, item)}))


@lru_cache(maxsize=4096)
def _expand_item(field: _Field, item: str) -> tuple[int, ...]:
    match = _ITEM.fullmatch(item)
    if not match:
        raise _bad_value(field, item)
    first = _value(field, match[1]) if match[1] else field.low
    last = _value(field, match[2]) if match[2] else first if match[1] and not match[3] else field.high
    step = int(match[3] or 1)
    if step == 0:
        raise TimingError(f"The cron step in {quote(item)} must be at least 1.")
    if step > field.high - field.low + 1:
        raise TimingError(
            f"The cron step in {quote(item)} is past the end of the {field.name} field. "
            f"Write 'every {step}{field.unit}' instead."
        )
    if first > last:
        if step > 1:
            raise TimingError(f"The cron range {quote(item)} runs backwards with a step. List its values.")
        return _between(field, first, field.high, 1) + _between(field, field.low, last, 1)
    return _between(field, first, last, step)


def _between(field: _Field, first: int, last: int, step: int) -> tuple[int, ...]:
    from croniter import croniter

    if first + step > last:  # croniter reads "9-9" as every hour.
        return (first,)
    if field is _WEEKDAYS and last == 7:  # It also folds Sunday's 7 into 0 before it takes the step.
        return _between(field, first, 6, step) + ((7,) if (7 - first) % step == 0 else ())
    line = ["*"] * 5
    line[field.position] = f"{first}-{last}/{step}"
    values = croniter.expand(" ".join(line))[0][field.position]
    return tuple(range(first, last + 1)) if values == ["*"] else tuple(map(int, values))


def _value(field: _Field, text: str) -> int:
    for number, name in enumerate(field.names, field.low):
        if text in (name, name[:3]):
            return number
    if text.isdecimal() and field.low <= int(text) <= field.high:
        return int(text)
    raise _bad_value(field, text)


def _bad_value(field: _Field, text: str) -> TimingError:
    return TimingError(f"{quote(text)} is not a cron {field.name}: use {field.low} to {field.high}.")

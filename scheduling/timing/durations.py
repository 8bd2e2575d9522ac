"""Lengths of time."""

import re
from datetime import datetime, timedelta
from fractions import Fraction
from typing import NamedTuple

from .errors import TimingError, quote, require_text
from .wall import DAY, HOUR, MINUTE, SECOND, TICK, add_months, check_year, round_up, to_instant, to_wall
from .words import read_words

_SECONDS: dict[str, Fraction | int] = {
    "millisecond": Fraction(1, 1000),
    "second": 1,
    "minute": MINUTE,
    "hour": HOUR,
}
_DAYS = {"day": 1, "week": 7, "fortnight": 14}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_UNITS = [*_SECONDS, *_DAYS, *_MONTHS]
_LONGEST = 100 * 366 * DAY

UNIT = f"(?:{'|'.join(_UNITS)})"
_AMOUNT = (
    r"(?:(?:\d+|a) and a half|(?:a )?half(?: of)?(?: a)?|(?:a |[13] )?quarter(?: of)?(?: a)?(?= hour)"
    r"|(?:a )?couple(?: of)?|(?:\d+ )?\d/[1-9]|\d*\.\d+|\d+|a)"
)
_MORE = rf"(?: and a half)?(?:(?: ,)?(?: and)? (?!a ){_AMOUNT} {UNIT})*"
DURATION = rf"{_AMOUNT} {UNIT}{_MORE}"
# After "every" or "the next", the first amount may be left out.
PERIOD = rf"(?:{_AMOUNT} )?{UNIT}{_MORE}"
_TERM = re.compile(rf"(?:({_AMOUNT}) )?({UNIT})\b( and a half)?")


class Span(NamedTuple):
    """Adding months or days keeps the time of day across a clock change; adding `elapsed` does not."""

    months: int = 0
    days: int = 0
    elapsed: timedelta = timedelta()

    def after(self, instant: datetime, zone: str) -> datetime:
        if self.months or self.days:
            day, time = to_wall(zone, round_up(instant))
            instant = to_instant(zone, add_months(day, self.months) + timedelta(self.days), time)
        check_year((instant + self.elapsed).year)
        return instant + self.elapsed

    def times(self, factor: int) -> "Span":
        seconds = Fraction(self.elapsed // TICK, 1_000_000)
        return _span(self.months * factor, self.days * factor, seconds * factor)


def read_span(words: str) -> Span:
    """Reads words that match PERIOD."""
    months = days = seconds = Fraction()
    larger = len(_UNITS)
    for said, unit, and_a_half in _TERM.findall(words):
        if _UNITS.index(unit) >= larger:
            raise TimingError(f"{quote(words)} is not one duration. Put larger units first, as in '1h30m'.")
        larger = _UNITS.index(unit)
        amount = _amount(said) + (Fraction(1, 2) if and_a_half else 0)
        months += amount * _MONTHS.get(unit, 0)
        days += amount * _DAYS.get(unit, 0)
        seconds += amount * _SECONDS.get(unit, 0)
    return _span(months, days, seconds)


def _amount(words: str) -> Fraction:
    parts = words.split()
    numbers = sum((Fraction(part) for part in parts if part[-1].isdigit()), Fraction())
    if "and" in parts:
        return (1 if parts[0] == "a" else numbers) + Fraction(1, 2)
    for word, value in (("half", Fraction(1, 2)), ("quarter", Fraction(1, 4)), ("couple", Fraction(2))):
        if word in parts:
            return (numbers or 1) * value
    return Fraction(1) if words in ("", "a") else numbers


def _span(months: Fraction | int, days: Fraction | int, seconds: Fraction) -> Span:
    if abs((months * 30 + days) * DAY + seconds) > _LONGEST:
        raise TimingError("That duration is over the limit of 100 years.")
    if months.denominator != 1:
        raise TimingError("Months differ in length, so part of one is unclear. Use days or weeks.")
    if days.denominator != 1:
        days, seconds = 0, seconds + days * DAY
    span = Span(int(months), int(days), TICK * round(seconds * 1_000_000))
    if not any(span):
        raise TimingError("A duration must be more than zero.")
    return span


def parse_span(value: object) -> Span:
    """A duration on its own: words, or a number of seconds."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        if not 0 < value <= _LONGEST:
            raise TimingError("A number of seconds must be more than zero, and under 100 years.")
        return _span(0, 0, Fraction(value))
    text = require_text(value, "a duration such as '10m', or a number of seconds")
    words = " ".join(word.text for word in read_words(text))
    if match := re.fullmatch(rf"(?:in |after |for |\+ )?({DURATION})", words):
        return read_span(match[1])
    if re.fullmatch(r"[0-9.]+", words):
        raise missing_unit(words)
    raise TimingError(f"{quote(text)} is not a duration. Write one like '90s', '10m' or '1 hour 30 minutes'.")


def missing_unit(number: str) -> TimingError:
    number = number[:20]
    return TimingError(f"'{number}' has no unit. Did you mean '{number}s', '{number}m' or '{number}h'?")


def parse_duration(value: object) -> timedelta:
    span = parse_span(value)
    if span.months:
        raise TimingError("Months and years differ in length. Use days, as in '30d'.")
    return timedelta(span.days) + span.elapsed


def format_duration(length: timedelta) -> str:
    """Hours are the largest unit, because "1d" and "24h" differ across a clock change."""
    hours, rest = divmod(length, SECOND * HOUR)
    minutes, rest = divmod(rest, SECOND * MINUTE)
    seconds = f"{rest.total_seconds():f}".rstrip("0").rstrip(".")
    parts = ((str(hours), "h"), (str(minutes), "m"), (seconds, "s"))
    return "".join(amount + unit for amount, unit in parts if amount != "0") or "0s"

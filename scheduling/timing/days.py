"""Which days a rule falls on."""

from calendar import monthrange
from collections.abc import Iterator
from datetime import date
from functools import lru_cache
from typing import Literal, NamedTuple

from .wall import LAST_YEAR

Unit = Literal["day", "week", "month"]

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
WORKWEEK = (0, 1, 2, 3, 4)
LAST = -1
WORKDAY = 7


class Days(NamedTuple):
    """Filters on the calendar; an empty one lets every day through."""

    weekdays: tuple[int, ...] = ()  # Monday is 0.
    nths: tuple[tuple[int, int], ...] = ()  # (1 to 5 or LAST, a weekday or WORKDAY), besides `weekdays`.
    monthdays: tuple[int, ...] = ()  # 1 to 31, or LAST.
    months: tuple[int, ...] = ()
    every: int = 0  # With `unit`: every 2 weeks, say, counted from the day `anchor`.
    unit: Unit = "day"
    anchor: int = 0
    either: bool = False  # As in cron: a day matches by its number or by its weekday.
    exact: bool = False  # As in cron: a month with no 31st is skipped, instead of using its last day.

    @property
    def has_filters(self) -> bool:
        """Whether it holds more than a period, such as weekdays or months."""
        return self != Days(every=self.every, unit=self.unit)

    def pinned_to(self, day: date) -> "Days":
        """Fills in from `day` what a period leaves open: a week's weekday, a month's day, a year's month."""
        if self.unit == "week":
            return self._replace(weekdays=self.weekdays or (day.weekday(),))
        if self.unit == "day":
            return self
        named = self.monthdays or self.nths or self.weekdays
        months = self.months or ((day.month,) if self.every % 12 == 0 else ())
        return self._replace(monthdays=self.monthdays if named else (day.day,), months=months)

    def since(self, first: int) -> Iterator[int]:
        """The matching days from `first` on, as ordinals."""
        for month in range(_period("month", first), (LAST_YEAR + 1) * 12):
            if self.months and month % 12 + 1 not in self.months:
                continue
            if (
                self.every > 1
                and self.unit == "month"
                and (month - _period("month", self.anchor)) % self.every
            ):
                continue
            for day in _in_month(self, month):
                if day >= first:
                    yield day


def _period(unit: Unit, day: int) -> int:
    if unit == "month":
        on = date.fromordinal(day)
        return on.year * 12 + on.month - 1
    return (day - 1) // 7 if unit == "week" else day


def _weekday(day: int) -> int:
    return (day - 1) % 7


@lru_cache(maxsize=8192)
def _in_month(days: Days, month_count: int) -> tuple[int, ...]:
    year, month = month_count // 12, month_count % 12 + 1
    first = date(year, month, 1).toordinal()
    whole = range(first, first + monthrange(year, month)[1])
    found = set(whole)
    if days.monthdays:
        numbers = [number for number in days.monthdays if not days.exact or number <= len(whole)]
        found = {whole[-1] if number == LAST else whole[min(number, len(whole)) - 1] for number in numbers}
    if days.weekdays or days.nths:
        named = {day for weekday in days.weekdays for day in whole[(weekday - _weekday(first)) % 7 :: 7]}
        for nth, weekday in days.nths:
            wanted = WORKWEEK if weekday == WORKDAY else (weekday,)
            alike = [day for day in whole if _weekday(day) in wanted]
            named.update(alike[-1:] if nth == LAST else alike[nth - 1 : nth])
        found = found | named if days.either else found & named
    if days.every > 1 and days.unit != "month":
        origin = _period(days.unit, days.anchor)
        found = {day for day in found if (_period(days.unit, day) - origin) % days.every == 0}
    return tuple(sorted(found))

"""The day, week or month in a phrase such as "every hour tomorrow" is its start and its end."""

from datetime import datetime

from .days import LAST
from .ends import Ends, read_moment
from .moments import DATE_PARTS, END_OF_DAY, find_moment
from .reading import Reading
from .wall import to_instant

_EDGES = {"weeks_ahead": ("weekdays", 0, 6), "months_ahead": ("monthdays", 1, LAST)}


def begin_at_first_day(start: Reading) -> None:
    """Reads "starting next week" as its Monday, and "starting next month" as its 1st."""
    for period, (days, first, _) in _EDGES.items():
        if start.has(period) and not start.has("weekdays", "monthdays", "nths"):
            start.say(**{days: (first,)})


def confine(reading: Reading, zone: str, now: datetime) -> Ends:
    """Takes that time out of the reading, sets its start if that is still to come, and gives the end."""
    if reading.start:
        return Ends()
    for period, (days, _, last) in _EDGES.items():
        if reading.has(period):
            ahead = getattr(reading.take(period), period)
            reading.start = Reading.of(**{period: ahead}) if ahead else None
            last_day = Reading.of(**{period: ahead, days: (last,)})
            return Ends(find_moment(last_day, zone, now, default=END_OF_DAY, whole_day=True).instant)
    return _confine_to_day(reading, zone, now)


def _confine_to_day(reading: Reading, zone: str, now: datetime) -> Ends:
    dated = reading.has("days_ahead", "weeks_after", "which", "year") or (
        len(reading.months) == len(reading.monthdays) == 1
    )
    if not (dated and reading.step) or reading.has("period", "skipped"):
        return Ends()
    midnight = find_moment(reading.take(*DATE_PARTS, "which"), zone, now, default=0, whole_day=True)
    opens, closes = reading.window or (0, END_OF_DAY)
    if (first := to_instant(zone, midnight.day, opens)) > now:
        reading.start = read_moment(first)
    reading.business = False
    return Ends(to_instant(zone, midnight.day, closes))

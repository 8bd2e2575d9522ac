"""Bounds that a phrase implies: "every hour tomorrow" starts and ends with that day."""

from datetime import datetime

from .days import LAST
from .ends import Ends, read_moment
from .moments import DATE_FIELDS, find_moment
from .phrase import Phrase
from .wall import END_OF_DAY, to_instant

# For a week or a month: the field that names its days, its first day and its last.
_EDGES = {"weeks_ahead": ("weekdays", 0, 6), "months_ahead": ("monthdays", 1, LAST)}


def begin_at_first_day(start: Phrase) -> None:
    """Reads "starting next week" as its Monday, and "starting next month" as its 1st."""
    for period, (days, first, _) in _EDGES.items():
        if start.has(period) and not start.has("weekdays", "monthdays", "nths"):
            start.add(**{days: (first,)})


def take_implied_bounds(phrase: Phrase, zone: str, now: datetime) -> Ends:
    """Takes the day, week or month out of the phrase and returns its end. A future one sets the start."""
    if phrase.start:
        return Ends()
    for period, (days, _, last) in _EDGES.items():
        if phrase.has(period):
            ahead = getattr(phrase.take(period), period)
            phrase.start = Phrase.of(**{period: ahead}) if ahead else None
            last_day = Phrase.of(**{period: ahead, days: (last,)})
            return Ends(find_moment(last_day, zone, now, default=END_OF_DAY, whole_day=True).instant)
    return _take_day(phrase, zone, now)


def _take_day(phrase: Phrase, zone: str, now: datetime) -> Ends:
    dated = phrase.has("days_ahead", "weeks_after", "which", "year") or (
        len(phrase.months) == len(phrase.monthdays) == 1
    )
    if not (dated and phrase.step) or phrase.has("period", "skipped"):
        return Ends()
    midnight = find_moment(phrase.take(*DATE_FIELDS, "which"), zone, now, default=0, whole_day=True)
    opens, closes = phrase.window or (0, END_OF_DAY)
    if (first := to_instant(zone, midnight.day, opens)) > now:
        phrase.start = read_moment(first)
    phrase.business = False
    return Ends(to_instant(zone, midnight.day, closes))

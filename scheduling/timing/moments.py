"""Turns a phrase that names one moment into an instant."""

import re
from calendar import monthrange
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from .clocks import needs_am_or_pm, resolve_times
from .days import LAST, MONTHS, WEEKDAYS, Days
from .errors import TimingError, quote
from .phrase import Phrase
from .wall import DAY, END_OF_DAY, HOUR, TICK, add_months, check_year, round_up, to_instant, to_wall
from .wording import say_date, say_day

COUNTED_FIELDS = ("days_ahead", "weeks_ahead", "weeks_after", "months_ahead")
DATE_FIELDS = ("weekdays", "nths", "monthdays", "months", "year", "within", *COUNTED_FIELDS)
TIME_FIELDS = ("clocks", "parts")
_MOMENT_FIELDS = {*DATE_FIELDS, *TIME_FIELDS, "which", "delay", "stamp", "zone"}


class Moment(NamedTuple):
    """An instant, and the local day and time that were asked for. They differ if clocks skip that time."""

    instant: datetime
    day: date
    time: int


def names_a_time(phrase: Phrase) -> bool:
    return phrase.has(*TIME_FIELDS, "delay", "stamp")


def names_midnight(phrase: Phrase) -> bool:
    """Whether it says "midnight" without making clear if that is the day's start or its end."""
    return any(clock.is_midnight for clock in phrase.clocks) and not phrase.parts


def require_moment(phrase: Phrase) -> Phrase:
    if not phrase.said <= _MOMENT_FIELDS or (phrase.repeats and not phrase.within):
        raise TimingError("Give one moment here, such as 'tomorrow at 9am' or '2027-03-04T09:00'.")
    return phrase


def find_moment(
    phrase: Phrase,
    zone: str,
    now: datetime,
    *,
    default: int,
    whole_day: bool,
    after: datetime | None = None,
) -> Moment:
    """The first moment that fits the phrase after `after`, which defaults to now.

    A day with no time gets the time `default`. With `whole_day`, today fits although that time has passed.
    """
    zone, after = phrase.zone or zone, after or now
    if phrase.stamp or (phrase.delay and not phrase.has(*TIME_FIELDS)):
        if len(phrase.said - {"zone", "times"}) > 1:
            raise TimingError("That names two different moments. Give one.")
        if phrase.delay:
            return _at(phrase.delay.after(now, zone), zone)
        return _from_stamp(phrase.stamp, zone, named_zone=bool(phrase.zone))
    times = _times(phrase)
    if len(times) > 1:
        raise TimingError("Say how often, as in 'daily at 9am and 5pm', or give one time.")
    time, today = times[0] if times else default, to_wall(zone, now)[0]
    is_an_end = default == END_OF_DAY and names_midnight(phrase)
    if times and time % DAY == 0 and (phrase.days_ahead == 0 or is_an_end):
        time = DAY  # "Today at midnight" and "until Friday at midnight" are the day's end.
    if not phrase.has(*DATE_FIELDS, "delay"):
        if not times:
            raise TimingError("Say when, as in 'tomorrow at 9am', or how often, as in 'every 30 minutes'.")
        return _next_time(phrase, time % DAY, zone, after)
    if phrase.days_ahead == 0 and time >= DAY and phrase.said <= {"days_ahead", "zone", *TIME_FIELDS}:
        return _next_time(phrase, time % DAY, zone, now)
    day = _fixed_day(phrase, today)
    if day is None:
        cutoff = END_OF_DAY if whole_day and not times else time
        coming = _candidates(phrase, to_wall(zone, after)[0])
        # Today's date means today, not next year, even if the time has passed.
        day = next((d for d in coming if phrase.months or to_instant(zone, d, cutoff) > after), None)
    if day is None:
        raise TimingError("There is no such date in the calendar.")
    if phrase.weekdays and phrase.weekdays != (day.weekday(),):
        raise TimingError(f"That date is {say_date(day)}, not a {WEEKDAYS[phrase.weekdays[0]].title()}.")
    return Moment(to_instant(zone, day, time), day + timedelta(time // DAY), time % DAY)


def _times(phrase: Phrase) -> tuple[int, ...]:
    if phrase.days_ahead == 0 and len(phrase.clocks) == 1 and not phrase.parts:
        morning, *afternoon = phrase.clocks[0].candidates
        if afternoon and morning < 7 * HOUR:  # "Today at 4" means 4pm.
            return tuple(afternoon)
    return resolve_times(phrase.clocks, phrase.parts)


def _at(instant: datetime, zone: str) -> Moment:
    return Moment(instant, *to_wall(zone, round_up(instant)))


def _from_stamp(stamp: str, zone: str, *, named_zone: bool) -> Moment:
    text = re.sub(r"(?<=[t+-])(\d)(?=:|$)", r"0\1", re.sub("utc|gmt", "", stamp)).upper()
    try:
        written = datetime.fromisoformat(text)
    except ValueError as error:
        raise TimingError(f"There is no such date or time as {quote(text)}: {error}.") from None
    check_year(written.year)
    if written.tzinfo is None:
        wall = _at(written.replace(tzinfo=UTC), "UTC")
        early = round_up(wall.instant) - wall.instant
        return wall._replace(instant=to_instant(zone, wall.day, wall.time) - early)
    instant = written.astimezone(UTC)
    if named_zone and not text.endswith("Z") and to_wall(zone, instant)[1] != _clock_of(written):
        raise TimingError(f"The offset in {quote(text)} is not that of {zone} on that day. Give only one.")
    if re.search(r"[.,]\d{6}0*[1-9]", text):
        instant += TICK  # Finer than a microsecond: round up.
    return _at(instant, zone)


def _clock_of(written: datetime) -> int:
    return to_wall("UTC", written.replace(tzinfo=UTC))[1]


def _next_time(phrase: Phrase, time: int, zone: str, after: datetime) -> Moment:
    day, current = to_wall(zone, after)
    if to_instant(zone, day, time) <= after:
        candidates = phrase.clocks[0].candidates if phrase.clocks and not phrase.parts else ()
        if len(candidates) > 1 and candidates[-1] > current:  # "At 8:30", said in the afternoon.
            raise needs_am_or_pm(phrase.clocks[0])
        day += timedelta(1)
    return Moment(to_instant(zone, day, time), day, time)


def _fixed_day(phrase: Phrase, today: date) -> date | None:
    """The day, if it is counted from today rather than looked for in the calendar."""
    of_a_month = phrase.has("nths", "monthdays") and not phrase.has("months_ahead")
    if sum(map(phrase.has, ("delay", *COUNTED_FIELDS))) + (of_a_month or phrase.has("months", "within")) > 1:
        raise TimingError("That names two different days. Give one.")
    if phrase.months_ahead is not None:
        return _day_of(add_months(today.replace(day=1), phrase.months_ahead), phrase)
    if phrase.weeks_after:
        return today + timedelta((phrase.weekdays[0] - today.weekday()) % 7 + 7 * phrase.weeks_after)
    if phrase.delay:
        if phrase.delay.elapsed:
            raise TimingError("Give either a delay, as in 'in 2 hours', or a time of day.")
        return add_months(today, phrase.delay.months) + timedelta(phrase.delay.days)
    if phrase.days_ahead is not None:
        return today + timedelta(phrase.days_ahead)
    if phrase.weeks_ahead is not None:
        if not phrase.weekdays:
            raise TimingError("Say which days, as in 'Monday next week'.")
        return today + timedelta(7 * phrase.weeks_ahead + phrase.weekdays[0] - today.weekday())
    if phrase.which == "this" and phrase.weekdays == (today.weekday(),) and not of_a_month:
        return today
    if phrase.which == "next" and not phrase.monthdays:
        day = today + timedelta((phrase.weekdays[0] - today.weekday() - 1) % 7 + 1)
        if day.weekday() > today.weekday():
            name, later = WEEKDAYS[day.weekday()].title(), day + timedelta(7)
            raise TimingError(
                f"'Next {name}' could be {say_day(day)} or {say_day(later)}. "
                f"Write 'this {name}' or '{name} next week'."
            )
        return day
    return None


def _day_of(month: date, phrase: Phrase) -> date:
    if not phrase.has("monthdays", "nths"):
        raise TimingError("Say which day, as in 'the 1st of next month', or write 'in 1 month'.")
    day = next(_candidates(phrase, month), None)
    if day is None or day.replace(day=1) != month:
        raise TimingError(f"{MONTHS[month.month - 1].title()} has no such day.")
    return day


def _candidates(phrase: Phrase, first: date) -> Iterator[date]:
    days = calendar_days(phrase)
    if phrase.nths and not phrase.has("months", "within", "months_ahead"):
        raise TimingError("Say of which month, as in 'the first Monday of March' or 'of every month'.")
    if len(days.monthdays) + len(days.nths) > 1 or not (days.monthdays or days.nths or days.weekdays):
        raise TimingError("Give one day, as in '4 March', or say how often, as in 'every month'.")
    if phrase.year is not None:
        check_year(phrase.year)
        first = date(phrase.year, 1, 1)
    days = days._replace(exact=True, weekdays=() if days.monthdays or days.nths else days.weekdays)
    found = map(date.fromordinal, days.since(first.toordinal()))
    return (day for day in found if phrase.year in (None, day.year))


def calendar_days(phrase: Phrase) -> Days:
    """The days that a phrase names, with no period."""
    months, numbers = phrase.months, [*phrase.monthdays, *(nth for nth, _ in phrase.nths)]
    if phrase.within and not numbers:
        raise TimingError(f"Say which days of the {phrase.within}, as in 'the 1st' or 'the last Friday'.")
    if phrase.within in ("quarter", "year"):
        if months or (LAST in numbers and set(numbers) != {LAST}):
            raise TimingError("Name the months, as in 'the 1st of January and July'.")
        length = 3 if phrase.within == "quarter" else 12
        months = tuple(range(length if LAST in numbers else 1, 13, length))
    if len(months) == 1 and max(phrase.monthdays, default=0) > monthrange(2000, months[0])[1]:
        raise TimingError(
            f"There is no such date as {max(phrase.monthdays)} {MONTHS[months[0] - 1].title()}."
        )
    weekdays = tuple(day for day in phrase.weekdays or range(7) if day not in phrase.skipped)
    if not weekdays:
        raise TimingError("That never fires: every day is left out.")
    return Days(() if len(weekdays) == 7 else weekdays, phrase.nths, phrase.monthdays, months)

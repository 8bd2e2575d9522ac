"""Turns a reading that names one moment into an instant."""

import re
from calendar import monthrange
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from .clocks import either_half, settle_times
from .days import LAST, MONTHS, WEEKDAYS, Days
from .errors import TimingError, quote
from .reading import Reading
from .wall import DAY, HOUR, TICK, add_months, check_year, round_up, to_instant, to_wall
from .wording import say_date, say_day

END_OF_DAY = DAY - 1
COUNTED_PARTS = ("days_ahead", "weeks_ahead", "weeks_after", "months_ahead")
DATE_PARTS = ("weekdays", "nths", "monthdays", "months", "year", "within", *COUNTED_PARTS)
TIME_PARTS = ("clocks", "parts")
_MOMENT_PARTS = {*DATE_PARTS, *TIME_PARTS, "which", "delay", "stamp", "zone"}


class Moment(NamedTuple):
    """An instant, with the wall-clock day and time as they were said: clocks may skip that time."""

    instant: datetime
    day: date
    time: int


def names_a_time(reading: Reading) -> bool:
    return reading.has(*TIME_PARTS, "delay", "stamp")


def names_midnight(reading: Reading) -> bool:
    """Whether it has a midnight that could as well end its day as begin it."""
    return any(clock.is_midnight for clock in reading.clocks) and not reading.parts


def require_moment(reading: Reading) -> Reading:
    if not reading.said <= _MOMENT_PARTS or (reading.repeats and not reading.within):
        raise TimingError("Give one moment here, such as 'tomorrow at 9am' or '2027-03-04T09:00'.")
    return reading


def find_moment(
    reading: Reading,
    zone: str,
    now: datetime,
    *,
    default: int,
    whole_day: bool,
    after: datetime | None = None,
) -> Moment:
    """The next such moment after `after`, or now. A day with no time is at `default`.

    With `whole_day`, such a day counts as still to come for as long as any of it is.
    """
    zone, after = reading.zone or zone, after or now
    if reading.stamp or (reading.delay and not reading.has(*TIME_PARTS)):
        if len(reading.said - {"zone", "times"}) > 1:
            raise TimingError("That names two different moments. Give one.")
        if reading.delay:
            return _at(reading.delay.after(now, zone), zone)
        return _from_stamp(reading.stamp, zone, named_zone=bool(reading.zone))
    times = _times(reading)
    if len(times) > 1:
        raise TimingError("Say how often, as in 'daily at 9am and 5pm', or give one time.")
    time, today = times[0] if times else default, to_wall(zone, now)[0]
    is_an_end = default == END_OF_DAY and names_midnight(reading)
    if times and time % DAY == 0 and (reading.days_ahead == 0 or is_an_end):
        time = DAY  # "Today at midnight" and "until Friday at midnight" are the day's end.
    if not reading.has(*DATE_PARTS, "delay"):
        if not times:
            raise TimingError("Say when, as in 'tomorrow at 9am', or how often, as in 'every 30 minutes'.")
        return _next_time(reading, time % DAY, zone, after)
    if reading.days_ahead == 0 and time >= DAY and reading.said <= {"days_ahead", "zone", *TIME_PARTS}:
        return _next_time(reading, time % DAY, zone, now)
    day = _fixed_day(reading, today)
    if day is None:
        cutoff = END_OF_DAY if whole_day and not times else time
        coming = _candidates(reading, to_wall(zone, after)[0])
        # A date that is today has not rolled over to next year, even if its time has gone.
        day = next((d for d in coming if reading.months or to_instant(zone, d, cutoff) > after), None)
    if day is None:
        raise TimingError("There is no such date in the calendar.")
    if reading.weekdays and reading.weekdays != (day.weekday(),):
        raise TimingError(f"That date is {say_date(day)}, not a {WEEKDAYS[reading.weekdays[0]].title()}.")
    return Moment(to_instant(zone, day, time), day + timedelta(time // DAY), time % DAY)


def _times(reading: Reading) -> tuple[int, ...]:
    if reading.days_ahead == 0 and len(reading.clocks) == 1 and not reading.parts:
        morning, *afternoon = reading.clocks[0].readings
        if afternoon and morning < 7 * HOUR:  # "Today at 4" is not in the small hours.
            return tuple(afternoon)
    return settle_times(reading.clocks, reading.parts)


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


def _next_time(reading: Reading, time: int, zone: str, after: datetime) -> Moment:
    day, current = to_wall(zone, after)
    if to_instant(zone, day, time) <= after:
        readings = reading.clocks[0].readings if reading.clocks and not reading.parts else ()
        if len(readings) > 1 and readings[-1] > current:  # "At 8:30", said in the afternoon.
            raise either_half(reading.clocks[0])
        day += timedelta(1)
    return Moment(to_instant(zone, day, time), day, time)


def _fixed_day(reading: Reading, today: date) -> date | None:
    """The day, if it is counted from today rather than looked for in the calendar."""
    of_a_month = reading.has("nths", "monthdays") and not reading.has("months_ahead")
    if sum(map(reading.has, ("delay", *COUNTED_PARTS))) + (of_a_month or reading.has("months", "within")) > 1:
        raise TimingError("That names two different days. Give one.")
    if reading.months_ahead is not None:
        return _day_of(add_months(today.replace(day=1), reading.months_ahead), reading)
    if reading.weeks_after:
        return today + timedelta((reading.weekdays[0] - today.weekday()) % 7 + 7 * reading.weeks_after)
    if reading.delay:
        if reading.delay.elapsed:
            raise TimingError("Give either a delay, as in 'in 2 hours', or a time of day.")
        return add_months(today, reading.delay.months) + timedelta(reading.delay.days)
    if reading.days_ahead is not None:
        return today + timedelta(reading.days_ahead)
    if reading.weeks_ahead is not None:
        if not reading.weekdays:
            raise TimingError("Say which days, as in 'Monday next week'.")
        return today + timedelta(7 * reading.weeks_ahead + reading.weekdays[0] - today.weekday())
    if reading.which == "this" and reading.weekdays == (today.weekday(),) and not of_a_month:
        return today
    if reading.which == "next" and not reading.monthdays:
        day = today + timedelta((reading.weekdays[0] - today.weekday() - 1) % 7 + 1)
        if day.weekday() > today.weekday():
            name, later = WEEKDAYS[day.weekday()].title(), day + timedelta(7)
            raise TimingError(
                f"'Next {name}' could be {say_day(day)} or {say_day(later)}. "
                f"Write 'this {name}' or '{name} next week'."
            )
        return day
    return None


def _day_of(month: date, reading: Reading) -> date:
    if not reading.has("monthdays", "nths"):
        raise TimingError("Say which day, as in 'the 1st of next month', or write 'in 1 month'.")
    day = next(_candidates(reading, month), None)
    if day is None or day.replace(day=1) != month:
        raise TimingError(f"{MONTHS[month.month - 1].title()} has no such day.")
    return day


def _candidates(reading: Reading, first: date) -> Iterator[date]:
    days = calendar_days(reading)
    if reading.nths and not reading.has("months", "within", "months_ahead"):
        raise TimingError("Say of which month, as in 'the first Monday of March' or 'of every month'.")
    if len(days.monthdays) + len(days.nths) > 1 or not (days.monthdays or days.nths or days.weekdays):
        raise TimingError("Give one day, as in '4 March', or say how often, as in 'every month'.")
    if reading.year is not None:
        check_year(reading.year)
        first = date(reading.year, 1, 1)
    days = days._replace(exact=True, weekdays=() if days.monthdays or days.nths else days.weekdays)
    found = map(date.fromordinal, days.since(first.toordinal()))
    return (day for day in found if reading.year in (None, day.year))


def calendar_days(reading: Reading) -> Days:
    """The days that a reading names, with no period."""
    months, numbers = reading.months, [*reading.monthdays, *(nth for nth, _ in reading.nths)]
    if reading.within and not numbers:
        raise TimingError(f"Say which days of the {reading.within}, as in 'the 1st' or 'the last Friday'.")
    if reading.within in ("quarter", "year"):
        if months or (LAST in numbers and set(numbers) != {LAST}):
            raise TimingError("Name the months, as in 'the 1st of January and July'.")
        length = 3 if reading.within == "quarter" else 12
        months = tuple(range(length if LAST in numbers else 1, 13, length))
    if len(months) == 1 and max(reading.monthdays, default=0) > monthrange(2000, months[0])[1]:
        raise TimingError(
            f"There is no such date as {max(reading.monthdays)} {MONTHS[months[0] - 1].title()}."
        )
    weekdays = tuple(day for day in reading.weekdays or range(7) if day not in reading.skipped)
    if not weekdays:
        raise TimingError("That never fires: every day is left out.")
    return Days(() if len(weekdays) == 7 else weekdays, reading.nths, reading.monthdays, months)

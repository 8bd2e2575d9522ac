"""Turns a phrase that repeats into a rule."""

from dataclasses import replace
from datetime import date, datetime
from typing import TypeVar

from .clocks import USUAL_TIME, resolve_times
from .days import WEEKDAYS, WORKWEEK, Days
from .durations import Span
from .errors import TimingError, never_fires
from .implied_bounds import begin_at_first_day
from .moments import COUNTED_FIELDS, Moment, calendar_days, find_moment, names_a_time
from .phrase import Phrase
from .rules import Elapsed, Rule, WallClock, Window
from .wall import DAY, END_OF_DAY, HOUR, SECOND, TICK, round_up, to_wall
from .wording import ordinal

_ByDay = TypeVar("_ByDay", WallClock, Window)


def find_start(phrase: Phrase, zone: str, now: datetime) -> Moment | None:
    if phrase.start is None:
        return None
    begin_at_first_day(phrase.start)
    own_times = phrase.step or phrase.has("clocks", "parts", "marks") or not phrase.has("period")
    moment = find_moment(phrase.start, zone, now, default=0 if own_times else USUAL_TIME, whole_day=True)
    if phrase.start.zone not in ("", zone):
        return Moment(moment.instant, *to_wall(zone, round_up(moment.instant)))
    return moment


def repeating_rule(phrase: Phrase, start: Moment | None, zone: str, now: datetime) -> Rule:
    if phrase.has("delay", "stamp", "which", "year", *COUNTED_FIELDS):
        raise TimingError("That both repeats and names one moment. To begin there, put 'starting' before it.")
    days = _days(phrase)
    if phrase.step or phrase.marks:
        return _within_days(phrase, days, start, zone, now)
    if phrase.window:
        raise TimingError("Say how often within that window, as in 'every 30 minutes from 9am to 5pm'.")
    times = resolve_times(phrase.clocks, phrase.parts)
    _check_count(phrase, days, times)
    if times:
        days, times = _past_midnight(days, times)
    elif start and phrase.start and names_a_time(phrase.start):
        times = (start.time,)
    elif start or days.has_filters or not days.every:
        times = (USUAL_TIME,)
    else:
        today, time = to_wall(zone, round_up(now))
        return _count_from(today, WallClock(days, None, (time,)), round_up(now), zone)
    return begin(WallClock(days, None, times), start, zone, now)


def begin(rule: _ByDay, start: Moment | None, zone: str, now: datetime) -> _ByDay:
    """Gives the rule its start. A period is counted from the first day that fits the rest of the rule."""
    days = rule.days
    if not days.every:
        return replace(rule, start=start.instant) if start and start.instant > now else rule
    after = start.instant - TICK if start else now
    if start and isinstance(rule, WallClock) and not days.has_filters:
        return _count_from(start.day, rule, after, zone)
    first = replace(rule, days=days._replace(every=0)).next_day(after, zone)
    return _count_from(date.fromordinal(first), rule, after, zone) if first else rule


def _count_from(day: date, rule: _ByDay, after: datetime, zone: str) -> _ByDay:
    rule = replace(rule, days=rule.days._replace(anchor=day.toordinal()).pinned_to(day))
    if (first := rule.next_day(after, zone)) is None:
        raise never_fires()
    # The anchor moves to the first slot, so that parsing the rule's public form gives an equal rule.
    return replace(rule, days=rule.days._replace(anchor=first), start=rule.next_after(after, zone))


def _within_days(phrase: Phrase, days: Days, start: Moment | None, zone: str, now: datetime) -> Rule:
    step = phrase.step or HOUR
    if phrase.has("clocks", "parts") or phrase.per_period:
        raise TimingError(
            "An interval has no time of day. Write 'every 2 hours starting at 9am', "
            "'every 2 hours from 9am to 5pm' or 'daily at 9am'."
        )
    if days.unit != "day" and not (days.weekdays or days.monthdays or days.nths):
        raise TimingError(
            f"Say which days of the {days.unit}, as in 'every hour on Mondays' or 'on the 1st'."
        )
    every_day = days == Days() and not phrase.window
    if every_day and not phrase.marks:
        return Elapsed(step, start.instant if start else now + SECOND * step)
    if every_day and len(phrase.marks) == 1 and step % HOUR == 0:
        after = start.instant - TICK if start else now
        wait = (phrase.marks[0] - to_wall(zone, after)[1] - 1) % HOUR + 1 + (0 if start else step - HOUR)
        return Elapsed(step, after.replace(microsecond=0) + SECOND * wait)
    opens, closes = phrase.window or (0, END_OF_DAY)
    if phrase.marks:
        times = tuple(
            t for hour in range(0, 2 * DAY, HOUR) for m in phrase.marks if opens <= (t := hour + m) <= closes
        )
        if step != HOUR or not times:
            raise TimingError(
                "Minutes past the hour go with 'every hour'. Or write 'every 2h from 9:15am to 5pm'."
            )
        days, times = _past_midnight(days, times)
        return begin(WallClock(days, None, times), start, zone, now)
    if step >= DAY:
        raise TimingError(
            "With days or a window, the interval must be under 24 hours. Try 'weekdays at 9am'."
        )
    return begin(Window(days, None, step, opens, closes), start, zone, now)


def _past_midnight(days: Days, times: tuple[int, ...]) -> tuple[Days, tuple[int, ...]]:
    """Moves "Friday night at 1am" to Saturday."""
    if times[-1] >= DAY and days.has_filters:
        if times[0] < DAY or days != Days(days.weekdays):
            raise TimingError(
                "A time after midnight falls on the next day. Name that day, as in 'Saturday at 1am'."
            )
        days = Days(tuple(sorted((day + 1) % 7 for day in days.weekdays)))
    return days, tuple(sorted({time % DAY for time in times}))


def _days(phrase: Phrase) -> Days:
    if phrase.quarterly and phrase.has("monthdays", "nths") and not phrase.start:
        phrase = replace(phrase, period=None, within="quarter")
    days, period = calendar_days(phrase), phrase.period
    if phrase.business and not phrase.has("weekdays", "period", "monthdays", "nths"):
        days = days._replace(weekdays=tuple(day for day in WORKWEEK if day not in phrase.skipped))
    dated = days.monthdays or days.nths
    if sum(map(bool, (days.weekdays, days.monthdays, days.nths))) > 1:
        raise TimingError("Give days of the week or days of the month. For both, make two schedules.")
    if len(days.nths) == 1 and not (period or days.months or phrase.within) and days.nths[0][0] > 1:
        nth, name = days.nths[0][0], (*WEEKDAYS, "weekday")[days.nths[0][1]].title()
        raise TimingError(
            f"That could be 'the {ordinal(nth)} {name} of every month' or a step of weeks, "
            f"as in 'every other {name}' or 'every {nth} weeks on {name}'. Say which."
        )
    if period is None:
        if days.months and not (dated or days.weekdays or phrase.has("step", "marks", "parts")):
            raise TimingError("Say which days, as in 'every day in March' or 'every 4 March'.")
        return days
    if period.months:
        return _monthly(days, period.months)
    if dated and period.days > 1:
        raise TimingError("Days of the month go with months, as in 'every month on the 1st'.")
    if period.days == 1 and (days != Days() or phrase.step or phrase.has("clocks", "parts", "marks")):
        return days
    if period.days == 7 and days.weekdays:
        return days
    if period.days % 7:
        return days._replace(every=period.days)
    return days._replace(every=period.days // 7, unit="week")


def _monthly(days: Days, months: int) -> Days:
    dated = days.monthdays or days.nths
    if days.weekdays:
        raise TimingError("Say which days of the month, as in 'the first Monday of every month'.")
    if months == 1 and dated and len(days.months) != 1:
        return days
    if months == 12 and dated and days.months:
        return days
    if days.months and (months % 12 or len(days.months) > 1):
        raise TimingError("Named months go with years, as in 'every year on 4 March'.")
    if months % 12 == 0 and bool(dated) != bool(days.months):
        raise TimingError("Give both the day and the month, as in 'every year on 4 March'.")
    return days._replace(every=months, unit="month")


def _check_count(phrase: Phrase, days: Days, times: tuple[int, ...]) -> None:
    """Refuses "twice a day" unless both times are given."""
    if not phrase.per_period or not phrase.period:
        return
    count = len(times) or 1
    if phrase.period == Span(days=1):
        advice = "which times, as in 'daily at 9am and 5pm', or give an interval, as in 'every 12 hours'"
    else:
        advice = "which days, as in 'Monday and Thursday' or 'the 1st and 15th of every month'"
        count *= (len(days.weekdays) + len(days.monthdays) + len(days.nths) or 1) * (len(days.months) or 1)
    if count != phrase.per_period:
        raise TimingError(f"Say {advice}.")

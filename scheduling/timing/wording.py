"""Rules in plain English. For a rule that came from a phrase, the wording parses to the same rule."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime
from itertools import groupby

from .days import LAST, MONTHS, WEEKDAYS, WORKDAY, WORKWEEK, Days
from .rules import Elapsed, WallClock, Window
from .wall import DAY, HOUR, MINUTE, to_wall


def listed(items: Iterable[str], joint: str = "and") -> str:
    *most, last = items
    return f"{', '.join(most)} {joint} {last}" if most else last


def counted(number: int, unit: str) -> str:
    return f"{number} {unit}" + ("" if number == 1 else "s")


def ordinal(number: int) -> str:
    suffix = "th" if 11 <= number <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{suffix}"


def say_time(time: int) -> str:
    hour, minute, second = time % DAY // HOUR, time % HOUR // MINUTE, time % MINUTE
    rest = f":{minute:02}:{second:02}" if second else f":{minute:02}" if minute else ""
    return f"{hour % 12 or 12}{rest}{'am' if hour < 12 else 'pm'}"


def say_day(day: date) -> str:
    return f"{day.day} {MONTHS[day.month - 1].title()}"


def say_date(day: date) -> str:
    return f"{WEEKDAYS[day.weekday()].title()} {say_day(day)} {day.year}"


def say_instant(instant: datetime, zone: str) -> str:
    day, time = to_wall(zone, instant)
    return f"{say_date(day)} at {say_time(time)}"


def say_seconds(seconds: int) -> str:
    parts = ((seconds // HOUR, "hour"), (seconds % HOUR // MINUTE, "minute"), (seconds % MINUTE, "second"))
    return " ".join(counted(number, unit) for number, unit in parts if number)


def say_rule(rule: Elapsed | WallClock | Window) -> str:
    if isinstance(rule, Elapsed):
        return _every(say_seconds(rule.step))
    days = _say_days(rule.days)
    if isinstance(rule, Window):
        often = _every(say_seconds(rule.step))
        if not rule.all_day:
            often += f" from {say_time(rule.opens)} to {say_time(rule.closes)}"
    elif not (often := _say_hourly(rule)):
        return f"{days} at {listed(map(say_time, rule.times))}"
    return often if days == "every day" else f"{often}, {days}"


def _every(amount: str) -> str:
    return f"every {amount.removeprefix('1 ') if amount.count(' ') == 1 else amount}"


def _say_hourly(rule: WallClock) -> str:
    """Many times of day as a pattern such as "every hour at :15". Empty if they are few or irregular."""
    times = rule.times
    hours, marks = sorted({time // HOUR for time in times}), sorted({time % HOUR for time in times})
    if len(times) <= 6 or len(times) != len(hours) * len(marks) or any(mark % MINUTE for mark in marks):
        return ""
    minutes = listed(f":{mark // MINUTE:02}" for mark in marks)
    often = f"every hour at {minutes}"
    if rule.line and len(marks) > 1 and marks == list(range(0, HOUR, marks[1])) and HOUR % marks[1] == 0:
        often = _every(say_seconds(marks[1]))
    if len(hours) == 24 and (rule.line or len(marks) > 1):
        return often
    stretches = _stretches(hours)
    if len(stretches) > 1 and (not rule.line or len(marks) == 1):
        return ""
    bounds = ((each[0] * HOUR + marks[0], each[-1] * HOUR + marks[-1]) for each in stretches)
    spans = (f"from {say_time(first)} to {say_time(last)}" for first, last in bounds)
    return f"{often} {listed(spans)}"


def _stretches(numbers: Sequence[int]) -> list[list[int]]:
    """Groups numbers that follow each other: 1, 2, 5 gives [1, 2] and [5]."""
    groups = groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0])
    return [[number for _, number in group] for _, group in groups]


def _say_days(days: Days) -> str:
    months = listed(MONTHS[month - 1].title() for month in days.months) if days.months else ""
    in_months = f" in {months}" if months else ""
    weekdays = _say_weekdays(days.weekdays) if days.weekdays else ""
    years, odd_months = divmod(days.every, 12)
    yearly = days.unit == "month" and years and not odd_months
    period = (
        _every(counted(years, "year") if yearly else counted(days.every, days.unit)) if days.every else ""
    )
    if not days.monthdays and not days.nths:
        if period and weekdays:
            return f"{period} on {'weekdays' if weekdays == 'weekday' else weekdays}{in_months}"
        return (period or f"every {weekdays or 'day'}") + in_months
    named = [_say_nth(*nth) for nth in days.nths] + ([f"every {weekdays}"] if weekdays else [])
    if not days.monthdays:
        which = listed(named)
    elif not named:
        which = _say_monthdays(days)
    elif days.either:
        which = f"{_say_monthdays(days)} and also {listed(named)}"
    else:
        which = f"{_say_monthdays(days)} when it is {listed(named, 'or').replace('every', 'a')}"
    if months:
        return f"{period or 'every year'} on {which} {'in' if weekdays else 'of'} {months}"
    return f"{period or 'every month'} on {which}"


def _say_weekdays(weekdays: tuple[int, ...]) -> str:
    return "weekday" if weekdays == WORKWEEK else listed(WEEKDAYS[day].title() for day in weekdays)


def _say_nth(nth: int, weekday: int) -> str:
    name = "weekday" if weekday == WORKDAY else WEEKDAYS[weekday].title()
    return f"the {'last' if nth == LAST else ordinal(nth)} {name}"


def _say_monthdays(days: Days) -> str:
    numbers = [number for number in days.monthdays if number != LAST]
    if len(numbers) > 3 and len(_stretches(numbers)) == 1:
        names = [f"{ordinal(numbers[0])} to {ordinal(numbers[-1])}"]
    else:
        names = [ordinal(number) for number in numbers]
    return "the " + listed(names + (["last day"] if LAST in days.monthdays else []))

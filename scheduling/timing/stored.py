"""A rule as JSON: the compact form that is stored, and the public form that `parse` reads back."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from .cron import cron_rule
from .days import WEEKDAYS, Days
from .durations import format_duration
from .rules import Elapsed, Once, Rule, WallClock, Window
from .wall import DAY, END_OF_DAY, HOUR, MINUTE, SECOND, iso, to_wall
from .wording import say_rule


def dump_rule(rule: Rule) -> dict[str, Any]:
    if isinstance(rule, Once):
        return {"at": iso(rule.start)}
    start = {"start": iso(rule.start)} if rule.start else {}
    if isinstance(rule, Elapsed):
        return {"step": rule.step, **start}
    if isinstance(rule, Window):
        window = [rule.opens, rule.closes]
        return {"step": rule.step, "window": window, "days": _dump_days(rule.days), **start}
    if rule.line:
        return {"cron": rule.line, **start}
    return {"clock": list(rule.times), "days": _dump_days(rule.days), **start}


def load_rule(data: dict[str, Any]) -> Rule:
    if "at" in data:
        return Once(load_instant(data["at"]))
    start = load_instant(data["start"]) if "start" in data else None
    if "cron" in data:
        rule = cron_rule(data["cron"])
        return replace(rule, start=start) if start else rule
    if "clock" in data:
        times = tuple(sorted({load_number(time, 0, END_OF_DAY) for time in data["clock"]}))
        load_number(len(times), 1)
        return WallClock(_load_days(data["days"]), start, times)
    step = load_number(data["step"], 1)
    if "window" in data:
        opens, closes = data["window"]
        days = _load_days(data["days"])
        return Window(
            days, start, step, load_number(opens, 0, END_OF_DAY), load_number(closes, opens, 2 * DAY)
        )
    return Elapsed(step, start or load_instant(data["start"]))


def load_instant(text: str) -> datetime:
    instant = datetime.fromisoformat(text)
    if instant.utcoffset() is None:
        raise ValueError(f"{text} has no offset")
    return instant.astimezone(UTC)


def load_number(value: object, low: int, high: int = 10**10) -> int:
    if not isinstance(value, int) or not low <= value <= high:
        raise ValueError(f"{value!r} is out of range")
    return value


def _dump_days(days: Days) -> dict[str, Any]:
    data: dict[str, Any] = {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in days._asdict().items()
        if value != Days._field_defaults[name]
    }
    return data | ({"nths": [list(pair) for pair in days.nths]} if days.nths else {})


def _load_days(data: dict[str, Any]) -> Days:
    return Days(
        weekdays=tuple(load_number(day, 0, 6) for day in data.get("weekdays", ())),
        nths=tuple((load_number(nth, -1, 31), load_number(day, 0, 7)) for nth, day in data.get("nths", ())),
        monthdays=tuple(load_number(day, -1, 31) for day in data.get("monthdays", ())),
        months=tuple(load_number(month, 1, 12) for month in data.get("months", ())),
        every=load_number(data.get("every", 0), 0),
        unit=data.get("unit", "day"),
        anchor=load_number(data["anchor"], 1, 10**6) if "every" in data else 0,
    )


def public_form(rule: Rule, zone: str) -> dict[str, Any] | str:
    if isinstance(rule, Once):
        return {"at": iso(rule.start)}
    start = {"start": iso(rule.start)} if rule.start else {}
    if isinstance(rule, Elapsed):
        return {"every": format_duration(SECOND * rule.step), **start}
    if isinstance(rule, Window):
        if rule.days == Days(rule.days.weekdays):
            return _public_window(rule) | start
    elif rule.line:
        return {"every": rule.line, **start} if start else {"cron": rule.line}
    elif period := _bare_period(rule, zone):
        return {"every": period, **start}
    return {"every": say_rule(rule), **start} if start else say_rule(rule)


def _public_window(rule: Window) -> dict[str, Any]:
    form: dict[str, Any] = {"every": format_duration(SECOND * rule.step)}
    if not rule.all_day:
        form["between"] = [_clock(rule.opens), _clock(rule.closes)]
    if rule.days.weekdays or rule.all_day:
        form["days"] = [WEEKDAYS[day][:3] for day in rule.days.weekdays or range(7)]
    return form


def _clock(time: int) -> str:
    seconds = f":{time % MINUTE:02}" if time % MINUTE else ""
    return f"{time % DAY // HOUR:02}:{time % HOUR // MINUTE:02}{seconds}"


def _bare_period(rule: WallClock, zone: str) -> str | None:
    """The rule's period, such as "2d", if that and its start describe it fully."""
    if not rule.days.every or not rule.start:
        return None
    day, time = to_wall(zone, rule.start)
    implied = Days(every=rule.days.every, unit=rule.days.unit, anchor=day.toordinal()).pinned_to(day)
    if (rule.days, rule.times) != (implied, (time,)):
        return None
    return f"{rule.days.every}{'mo' if rule.days.unit == 'month' else rule.days.unit[0]}"

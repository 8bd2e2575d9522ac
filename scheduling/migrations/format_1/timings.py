"""The change log has earlier timings only as they were shown. This gives them the form that is stored."""

import re
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

Json = dict[str, Any]

DAY = 86_400
WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
UNITS = {"d": "day", "w": "week", "mo": "month"}
DURATION = re.compile(r"(?:(\d+)h)?(?:(\d+)m)?(?:([\d.]+)s)?")
PERIOD = re.compile(r"(\d+)(d|w|mo)")
CRON = re.compile(r"@\w+|[\d*?]\S*( \S+){4,}")
NAMED_DAYS = r"(?:[A-Z][a-z]+day(?:, | and )?)+"
TIMES = r"(?:[\d:]+[ap]m(?:, | and )?)+"
AT_TIMES = re.compile(rf"every (day|weekday|{NAMED_DAYS}|month on the (\d+)[a-z]{{2}}) at ({TIMES})")


def seconds(duration: str) -> float:
    """Of a duration such as "1h30m"."""
    parts = DURATION.fullmatch(duration)
    assert parts
    return sum(float(amount or 0) * size for amount, size in zip(parts.groups(), (3600, 60, 1), strict=True))


def rule(when: Json | str | None, zone: str) -> Json:
    """Empty where only the timing's grammar could read it."""
    if not isinstance(when, dict):
        return _at_times(when or "")
    if "every" not in when:
        return when
    every, start = when["every"], {"start": when["start"]} if "start" in when else {}
    if "between" in when or "days" in when:
        found = _window(when)
    elif DURATION.fullmatch(every):
        found = {"step": int(seconds(every))}
    elif period := PERIOD.fullmatch(every):
        first = datetime.fromisoformat(when["start"]).astimezone(ZoneInfo(zone))
        found = _period(int(period[1]), UNITS[period[2]], first)
    else:
        found = {"cron": every} if CRON.fullmatch(every) else _at_times(every)
    return found and found | start


def _window(when: Json) -> Json:
    opens, closes = map(_clock, when["between"]) if "between" in when else (0, DAY - 1)
    weekdays = [WEEKDAYS.index(day) for day in when.get("days", [])]
    return {
        "step": int(seconds(when["every"])),
        "window": [opens, closes if closes > opens else closes + DAY],
        "days": {"weekdays": weekdays} if 0 < len(weekdays) < 7 else {},
    }


def _period(count: int, unit: str, first: datetime) -> Json:
    days: Json = {"every": count, "anchor": first.toordinal()}
    if unit == "week":
        days |= {"unit": unit, "weekdays": [first.weekday()]}
    if unit == "month":
        days |= {"unit": unit, "monthdays": [first.day]} | ({} if count % 12 else {"months": [first.month]})
    return {"clock": [_clock(f"{first:%T}")], "days": days}


def _at_times(words: str) -> Json:
    if not (found := AT_TIMES.fullmatch(words)):
        return {}
    named, monthday, times = found.groups()
    weekdays = [WEEKDAYS.index(day.lower()) for day in re.findall(r"[A-Z][a-z]{2}", named)]
    days = {
        "weekdays": [0, 1, 2, 3, 4] if named == "weekday" else weekdays,
        "monthdays": [int(monthday)] if monthday else [],
    }
    halves = re.findall(r"([\d:]+)([ap])m", times)
    clock = [_clock(time) % (DAY // 2) + (DAY // 2 if half == "p" else 0) for time, half in halves]
    return {"clock": clock, "days": {name: numbers for name, numbers in days.items() if numbers}}


def _clock(time: str) -> int:
    return sum(int(part) * size for part, size in zip(time.split(":"), (3600, 60, 1), strict=False))

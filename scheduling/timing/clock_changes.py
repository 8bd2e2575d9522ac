"""Says what a coming clock change does to a rule's slots."""

from datetime import date, datetime

from .rules import Elapsed, Once, Rule, WallClock, Window
from .wall import DAY, TICK, LocalDay, from_stamp, local_day, to_wall
from .wording import say_date, say_seconds, say_time


def note_between(rule: Rule, zone: str, after: datetime, until: datetime) -> str | None:
    for day in range(to_wall(zone, after)[0].toordinal(), to_wall(zone, until)[0].toordinal() + 1):
        local = local_day(zone, day)
        if not local.shift:
            continue
        match rule:
            case WallClock():
                effect = _on_wall_clock(rule, zone, day, local, after, until)
            case Window():
                effect = _on_window(rule, day, local, after, until)
            case Elapsed():
                effect = _on_elapsed(rule, zone, local, after, until)
            case Once():
                effect = None
        if effect:
            way = f"{'forward' if local.shift > 0 else 'back'} {say_seconds(abs(local.shift))}"
            return f"Clocks in {zone} go {way} on {say_date(date.fromordinal(day))}: {effect}."
    return None


def _on_wall_clock(
    rule: WallClock, zone: str, day: int, local: LocalDay, after: datetime, until: datetime
) -> str | None:
    if next(rule.days.since(day), None) != day:
        return None
    earliest = max(after, rule.start - TICK) if rule.start else after
    touched = [
        time
        for time in rule.times
        if local.settled - abs(local.shift) <= time < local.settled
        and earliest < from_stamp(local.stamp(time)) <= until
    ]
    if not touched:
        return None
    first, last, settled = say_time(touched[0]), say_time(touched[-1]), say_time(local.settled)
    if local.shift < 0:
        slots = f"the {first} slot runs" if len(touched) == 1 else f"the slots from {first} to {last} run"
        return f"{slots} the first time round, and not again"
    if len(touched) > 1:
        return f"the slots from {first} to {last} run once, at {settled}"
    merged = local.settled % DAY in rule.times
    return f"the {first} slot {f'merges with the one at {settled}' if merged else f'runs at {settled}'}"


def _moment_of(local: LocalDay) -> datetime:
    return from_stamp(local.stamp(local.settled) + min(local.shift, 0))


def _on_window(rule: Window, day: int, local: LocalDay, after: datetime, until: datetime) -> str | None:
    if not max(after, rule.start or after) < _moment_of(local) <= until:
        return None
    for opened in (day - 1, day):
        settled = local.settled + (day - opened) * DAY
        reaches = rule.closes >= settled - max(local.shift, 0)
        if rule.opens < settled and reaches and next(rule.days.since(opened), None) == opened:
            length = "shorter" if local.shift > 0 else "longer"
            return f"that day's window is {length}, and its slots stay {say_seconds(rule.step)} apart"
    return None


def _on_elapsed(rule: Elapsed, zone: str, local: LocalDay, after: datetime, until: datetime) -> str | None:
    change = _moment_of(local)
    slot = rule.next_after(change - TICK, zone)
    if local.shift % rule.step == 0 or max(after, rule.start) >= change or not slot or slot > until:
        return None
    way = "later" if local.shift > 0 else "earlier"
    return f"slots stay {say_seconds(rule.step)} apart, so from then they come {way} by the clock"

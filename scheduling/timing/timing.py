"""A schedule's timing: a rule, its zone and its end."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, NamedTuple

from .clock_changes import note_between
from .ends import read_ends
from .errors import TimingError, never_fires
from .rules import Elapsed, Once, Rule, WallClock, Window
from .stored import dump_rule, load_instant, load_number, load_rule, public_form
from .wall import DAY, TICK, iso, to_instant, to_wall
from .wording import counted, say_instant, say_rule
from .zones import find_zone

# How far ahead a clock change is mentioned: this long, or up to the last slot that is shown.
_NOTICE = timedelta(weeks=5)
_LONGEST_NOTICE = timedelta(days=400)


class Due(NamedTuple):
    """The latest slot that is due, how many came before it, the last of those, and the slot to come."""

    latest: datetime
    missed: int
    last_missed: datetime | None
    next: datetime | None


@dataclass(frozen=True, slots=True)
class Timing:
    rule: Rule
    zone: str
    ends_at: datetime | None = None
    times: int | None = None  # The engine counts these, because a missed slot doesn't use one up.
    shows_start: bool = field(default=False, compare=False)  # Whether the description gives the first slot.

    @property
    def kind(self) -> Literal["once", "interval", "cron"]:
        if isinstance(self.rule, Once):
            return "once"
        return "cron" if isinstance(self.rule, WallClock) and not self.rule.days.every else "interval"

    @property
    def interval_seconds(self) -> int | None:
        """An interval's nominal length. Months have none."""
        if isinstance(self.rule, Elapsed | Window):
            return self.rule.step
        if isinstance(self.rule, Once) or self.rule.days.unit == "month":
            return None
        return self.rule.days.every * DAY * (7 if self.rule.days.unit == "week" else 1) or None

    @property
    def description(self) -> str:
        rule = self.rule
        if isinstance(rule, Once):
            return f"Once, on {say_instant(rule.start, self.zone)} ({self.zone})"
        text = say_rule(rule)
        if self.shows_start and rule.start:
            first = rule.next_after(rule.start - TICK, self.zone) or rule.start
            text += f", starting {say_instant(first, self.zone)}"
        if self.ends_at:
            text += f", until {say_instant(self.ends_at, self.zone)}"
        if self.times:
            text += f", {'at most ' if self.ends_at else ''}{counted(self.times, 'time')}"
        if self.ends_at or self.shows_start or not isinstance(rule, Elapsed):
            text += f" ({self.zone})"
        return text[0].upper() + text[1:]

    def next_after(self, instant: datetime) -> datetime | None:
        slot = self.rule.next_after(instant.astimezone(UTC), self.zone)
        return None if slot and self.ends_at and slot > self.ends_at else slot

    def upcoming(self, after: datetime, count: int) -> list[datetime]:
        slots: list[datetime] = []
        while len(slots) < min(count, self.times or count) and (slot := self.next_after(after)):
            slots.append(after := slot)
        return slots

    def due(self, first: datetime, now: datetime) -> Due:
        """What has fallen due from the slot `first` up to `now`."""
        first = first.astimezone(UTC)
        following = self.next_after(first)
        if following is None or following > now:
            return Due(first, 0, None, following)
        last = min(now, self.ends_at or now).astimezone(UTC)
        latest, missed, last_missed = self.rule.passed(first, last, self.zone)
        return Due(latest, missed, last_missed, self.next_after(latest))

    def shortest_gap(self) -> timedelta | None:
        """The least time between two slots, clock changes aside."""
        return self.rule.shortest_gap()

    def clock_change_note(self, after: datetime, count: int) -> str | None:
        until = min(max([after + _NOTICE, *self.upcoming(after, count)]), after + _LONGEST_NOTICE)
        if self.times and self.times <= 1000:
            until = min(until, max([after, *self.upcoming(after, self.times)]))
        return note_between(self.rule, self.zone, after, min(until, self.ends_at or until))

    def in_zone(self, zone: str, now: datetime) -> "Timing":
        """The same local times in another zone. One-shots, elapsed intervals and the end do not move."""
        zone, rule = find_zone(zone), self.rule
        if zone != self.zone and isinstance(rule, WallClock | Window) and rule.start:
            rule = replace(rule, start=to_instant(zone, *to_wall(self.zone, rule.start)))
        moved = replace(self, rule=rule, zone=zone)
        if self.next_after(now) and not moved.next_after(now):
            raise TimingError(f"In {zone} no slot is left before the end.", "timezone")
        return moved

    def with_ends(self, ends: object, now: datetime) -> "Timing":
        """A copy with another end. A duration counts from `now`."""
        now = now.astimezone(UTC)
        ends_at, times = read_ends(ends, self.zone, now, begins=now)
        return replace(self, ends_at=ends_at, times=times).checked(now)

    def checked(self, now: datetime) -> "Timing":
        """Returns itself, or raises TimingError if it has no slot after `now`."""
        slot = self.rule.next_after(now, self.zone)
        if slot is None and isinstance(self.rule, Once):
            raise TimingError(
                f"{say_instant(self.rule.start, self.zone)} is in the past: "
                f"it is now {say_instant(now, self.zone)} in {self.zone}."
            )
        if slot is None:
            raise never_fires()
        if isinstance(self.rule, Once) and self.times not in (None, 1):
            raise TimingError(f"That happens once. To run {self.times} times, say how often.", "ends")
        if self.ends_at and slot > self.ends_at:
            past = "in the past, " if self.ends_at < now else ""
            raise TimingError(
                f"The end, {say_instant(self.ends_at, self.zone)}, is {past}before the first slot, "
                f"{say_instant(slot, self.zone)}.",
                "ends",
            )
        return self

    def as_when(self) -> dict[str, Any] | str:
        return public_form(self.rule, self.zone)

    def as_ends(self) -> dict[str, Any] | None:
        ends = {"at": self.ends_at and iso(self.ends_at), "times": self.times}
        return {name: value for name, value in ends.items() if value} or None

    def to_json(self) -> dict[str, Any]:
        extras = {"ends": self.as_ends(), "shows_start": self.shows_start}
        given = {name: value for name, value in extras.items() if value}
        return {"zone": self.zone, **dump_rule(self.rule), **given}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Timing":
        try:
            ends = data.get("ends") or {}
            return cls(
                load_rule(data),
                find_zone(data["zone"]),
                load_instant(ends["at"]) if "at" in ends else None,
                load_number(ends["times"], 1) if "times" in ends else None,
                "shows_start" in data,
            )
        except TimingError:
            raise
        except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
            raise TimingError(f"The stored timing can't be read ({error!r}). Set it again.") from error

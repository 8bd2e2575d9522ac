"""The kinds of rule, and how each finds and counts its slots. Timing applies a schedule's end."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import islice, pairwise

from .days import Days
from .wall import DAY, EPOCH, HORIZON, SECOND, TICK, LocalDay, from_stamp, local_day, to_stamp, utc_day

# The latest slot, how many came before it, and the last of those.
Passed = tuple[datetime, int, datetime | None]


@dataclass(frozen=True, slots=True)
class Once:
    start: datetime

    def next_after(self, instant: datetime, zone: str) -> datetime | None:
        return self.start if self.start > instant else None

    def passed(self, first: datetime, last: datetime, zone: str) -> Passed:
        return first, 0, None

    def shortest_gap(self) -> timedelta | None:
        return None


@dataclass(frozen=True, slots=True)
class Elapsed:
    """A fixed number of seconds apart, whatever the clocks do."""

    step: int
    start: datetime

    def next_after(self, instant: datetime, zone: str) -> datetime | None:
        if instant < self.start:
            return self.start
        step = SECOND * self.step
        slot = self.start + ((instant - self.start) // step + 1) * step
        return slot if slot < HORIZON else None

    def passed(self, first: datetime, last: datetime, zone: str) -> Passed:
        step = SECOND * self.step
        latest = last - (last - self.start) % step
        if latest <= first:
            return first, 0, None
        return latest, -((first - latest) // step), max(first, latest - step)

    def shortest_gap(self) -> timedelta | None:
        return SECOND * self.step


@dataclass(frozen=True, slots=True)
class ByDay(ABC):
    """A rule whose slots are worked out day by day, so that counting takes one step for each day."""

    days: Days
    start: datetime | None

    @abstractmethod
    def nominal(self) -> Sequence[int]:
        """The slots of a day with no clock change, in seconds after its midnight."""

    @abstractmethod
    def _lay_out(self, day: int, zone: str) -> tuple[int, Sequence[int]]:
        """A timestamp, and the day's slots in seconds after it."""

    def _after(self, instant: datetime, zone: str) -> Iterator[tuple[int, int, Sequence[int]]]:
        """Each day that has slots after `instant`, with a timestamp and their offsets from it."""
        if self.start and instant < self.start:
            instant = self.start - TICK
        seen = to_stamp(max(instant, EPOCH))
        # Local days lag UTC by up to 12 hours, and a window may run into the next one.
        for day in self.days.since(utc_day(seen - self.nominal()[-1] - DAY * 2 // 3)):
            base, offsets = self._lay_out(day, zone)
            if base + offsets[-1] > seen:
                yield day, base, offsets[bisect_right(offsets, seen - base) :]
                seen = base + offsets[-1]

    def next_day(self, instant: datetime, zone: str) -> int | None:
        """The day to which the next slot belongs."""
        return next((day for day, _, _ in self._after(instant, zone)), None)

    def next_after(self, instant: datetime, zone: str) -> datetime | None:
        for _, base, offsets in self._after(instant, zone):
            return from_stamp(base + offsets[0])
        return None

    def passed(self, first: datetime, last: datetime, zone: str) -> Passed:
        limit, count = to_stamp(last), 0
        recent: deque[int] = deque(maxlen=2)
        for _, base, offsets in self._after(first, zone):
            reached = bisect_right(offsets, limit - base)
            count += reached
            recent.extend([base + offset for offset in offsets[max(reached - 2, 0) : reached]])
            if reached < len(offsets):
                break
        if not count:
            return first, 0, None
        return from_stamp(recent[-1]), count, from_stamp(recent[0]) if count > 1 else first

    def shortest_gap(self) -> timedelta | None:
        times = self.nominal()
        # A window's slots are evenly spaced, so its first two give the gap.
        gaps = [
            later - sooner for sooner, later in pairwise(times[:2] if isinstance(times, range) else times)
        ]
        days = islice(self.days.since(utc_day(to_stamp(self.start or EPOCH)) - 1), 400)
        gaps += [(later - sooner) * DAY - times[-1] + times[0] for sooner, later in pairwise(days)]
        return SECOND * min(gaps) if gaps else None


@dataclass(frozen=True, slots=True)
class WallClock(ByDay):
    """Times of day. `line` is the cron line that it came from, if any."""

    times: tuple[int, ...]
    line: str = ""

    def nominal(self) -> Sequence[int]:
        return self.times

    def _lay_out(self, day: int, zone: str) -> tuple[int, Sequence[int]]:
        local = local_day(zone, day)
        if not local.shift:
            return local.midnight, self.times
        return 0, _across_change(local, self.times)


@lru_cache(maxsize=512)
def _across_change(local: LocalDay, times: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(sorted(set(map(local.stamp, times))))


@dataclass(frozen=True, slots=True)
class Window(ByDay):
    """Elapsed steps that start again each day at `opens`. Overnight, `closes` is more than a day."""

    step: int
    opens: int = 0
    closes: int = DAY - 1

    @property
    def all_day(self) -> bool:
        return (self.opens, self.closes) == (0, DAY - 1)

    def nominal(self) -> Sequence[int]:
        return range(self.opens, self.closes + 1, self.step)

    def _lay_out(self, day: int, zone: str) -> tuple[int, Sequence[int]]:
        opens = local_day(zone, day).stamp(self.opens)
        closes = local_day(zone, day + self.closes // DAY).stamp(self.closes % DAY)
        return opens, range(0, max(closes - opens, 0) + 1, self.step)


Rule = Once | Elapsed | WallClock | Window

"""Converts local times to instants and back. A day is a date's ordinal; a time is seconds after midnight."""

from bisect import bisect_left
from calendar import monthrange
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from .errors import TimingError

MINUTE, HOUR, DAY = 60, 3600, 86400
END_OF_DAY = DAY - 1
SECOND = timedelta(seconds=1)
TICK = timedelta(microseconds=1)
FIRST_YEAR, LAST_YEAR = 1970, 2199
EPOCH = datetime(FIRST_YEAR, 1, 1, tzinfo=UTC)
HORIZON = datetime(LAST_YEAR + 1, 1, 1, tzinfo=UTC)
_EPOCH_DAY = EPOCH.toordinal()


class LocalDay(NamedTuple):
    """A day in a zone."""

    midnight: int  # As a timestamp.
    shift: int = 0  # How many seconds the clocks move that day.
    settled: int = 0  # The time at which the skipped or repeated times end.

    def stamp(self, time: int) -> int:
        """A time that occurs twice gives the first of the two; a skipped time gives the end of the gap."""
        if time >= self.settled:
            return self.midnight + time - self.shift
        return self.midnight + min(time, self.settled - self.shift)


@lru_cache(maxsize=16384)
def local_day(zone: str, day: int) -> LocalDay:
    offset_at, midnight = ZoneInfo(zone).utcoffset, datetime.fromordinal(day)

    def offset(time: int) -> int:
        return (offset_at(midnight + SECOND * time) or timedelta()) // SECOND

    before, after = offset(0), offset(DAY)
    stamp = (day - _EPOCH_DAY) * DAY - before
    if before == after:
        return LocalDay(stamp)
    return LocalDay(stamp, after - before, bisect_left(range(DAY), True, key=lambda t: offset(t) == after))


def to_stamp(instant: datetime) -> int:
    return (instant - EPOCH) // SECOND


def from_stamp(stamp: int) -> datetime:
    return datetime.fromtimestamp(stamp, UTC)


def utc_day(stamp: int) -> int:
    return stamp // DAY + _EPOCH_DAY


def to_instant(zone: str, day: date, time: int) -> datetime:
    check_year(day.year)
    return from_stamp(local_day(zone, day.toordinal() + time // DAY).stamp(time % DAY))


def to_wall(zone: str, instant: datetime) -> tuple[date, int]:
    local = instant.astimezone(ZoneInfo(zone))
    return local.date(), local.hour * HOUR + local.minute * MINUTE + local.second


def add_months(day: date, months: int) -> date:
    """A month without that day uses its last."""
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))


def round_up(instant: datetime) -> datetime:
    return instant + TICK * (-instant.microsecond % 1_000_000)


def check_year(year: int) -> None:
    if not FIRST_YEAR <= year <= LAST_YEAR:
        raise TimingError(f"The year {year} is out of range: use {FIRST_YEAR} to {LAST_YEAR}.")


def iso(instant: datetime) -> str:
    return instant.isoformat().replace("+00:00", "Z")

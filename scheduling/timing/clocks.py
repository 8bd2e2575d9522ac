"""Times of day, and which half of the day is meant when nobody says am or pm."""

import re
from typing import NamedTuple

from .days import MONTHS
from .durations import UNIT
from .errors import TimingError, quote
from .wall import DAY, HOUR, MINUTE
from .wording import say_time

USUAL_TIME = 9 * HOUR
_NOON = 12 * HOUR


class _Part(NamedTuple):
    usual: int
    first_hour: int
    end_hour: int


_PARTS = {
    "morning": _Part(USUAL_TIME, 0, 12),
    "afternoon": _Part(15 * HOUR, 12, 19),
    "evening": _Part(18 * HOUR, 16, 25),
    "night": _Part(21 * HOUR, 18, 30),
}

PART = f"(?:{'|'.join(_PARTS)})"
_NOT_A_CLOCK = rf"(?! (?:time|run|{UNIT}|{'|'.join(MONTHS)}) )"
CLOCK = (
    r"(?:(?:half|(?:a )?quarter|\d\d?(?: minute)?) past |(?:a )?quarter to )?"
    r"(?:(?:12 |12:00 )?(?:noon|midnight)"
    r"|(?:\d\d?(?::\d\d){1,2}|\d\d? \d\d(?= [ap]m )|\d\d? hour \d\d(?! minute)"
    rf"|(?:\d\d?\.\d\d|\d{{1,4}}){_NOT_A_CLOCK})(?: oclock)?(?: [ap]m)?)(?: (?:in the|at) {PART})?(?= )"
)
# What makes a number a time even with no "at" before it.
CLOCK_AHEAD = (
    r"(?=\d\d?:\d|noon|midnight|half past|quarter "
    rf"|(?:[\d.]+ ){{1,2}}(?:[ap]m |oclock|noon|midnight|in the {PART}|at night))"
)
_PIECES = re.compile(
    r"(?:(?:a )?(?P<minutes>half|quarter|\d+)(?: minute)? (?P<way>past|to) )?"
    r"(?:(?:12 |12:00 )?(?P<named>noon|midnight)"
    r"|(?P<hour>\d\d??)(?:(?:[:. ]| hour )?(?P<minute>\d\d))?(?::(?P<second>\d\d))?"
    r"(?: oclock)?(?: (?P<half>[ap])m)?)"
    r"(?: (?:in the|at) (?P<part>\w+))?"
)


class Clock(NamedTuple):
    """The times that a written time may mean, in seconds. One of DAY or more is on the next day."""

    candidates: tuple[int, ...]
    half_said: bool = False  # Whether am, pm or the like was given.
    likely: int | None = None  # "9:30" alone is the morning; "5:30" and "9" could be either.
    is_midnight: bool = False  # The word "midnight", which may mean a day's start or its end.


def read_clock(words: str) -> Clock:
    """Reads words that match CLOCK."""
    match = _PIECES.fullmatch(words)
    if not match:
        raise _no_such_time(words)
    if match["named"]:
        is_midnight = match["named"] == "midnight"
        clock = Clock((0 if is_midnight else _NOON,), half_said=True, is_midnight=is_midnight)
    else:
        clock = _numeric(match)
    if match["way"]:
        minutes = read_minutes(match["minutes"])
        if minutes > 59 or match["minute"]:
            raise _no_such_time(words)
        shift = minutes * MINUTE * (1 if match["way"] == "past" else -1)
        clock = Clock(tuple((time + shift) % DAY for time in clock.candidates), clock.half_said)
    return Clock(_within(clock, (match["part"],)), half_said=True) if match["part"] else clock


def read_minutes(word: str) -> int:
    return {"half": 30, "quarter": 15}.get(word) or int(word)


def _numeric(match: re.Match[str]) -> Clock:
    hour, minute, second = (int(match[name] or 0) for name in ("hour", "minute", "second"))
    time = hour * HOUR + minute * MINUTE + second
    if minute > 59 or second > 59 or time > DAY or (match["half"] and not 1 <= hour <= 12):
        raise _no_such_time(match[0])
    if match["half"]:
        return Clock((time % _NOON + (_NOON if match["half"] == "p" else 0),), half_said=True)
    if hour > 12 or match["hour"].startswith("0"):
        return Clock((time,))
    likely = time if match["minute"] and hour >= 7 else None
    return Clock((time % _NOON, time % _NOON + _NOON), likely=likely)


def _no_such_time(words: str) -> TimingError:
    return TimingError(f"There is no such time as {quote(words)}. Write one like '9:30am' or '21:30'.")


def _in_part(time: int, part: str) -> bool:
    return _PARTS[part].first_hour * HOUR <= time < _PARTS[part].end_hour * HOUR


def _within(clock: Clock, parts: tuple[str, ...]) -> tuple[int, ...]:
    times = [time + days for time in clock.candidates for days in (0, DAY)]
    fitting = tuple(time for time in times if any(_in_part(time, part) for part in parts))
    if not fitting:
        raise TimingError(f"{say_time(clock.candidates[0])} is not in the {' or '.join(parts)}.")
    return fitting


def needs_am_or_pm(clock: Clock) -> TimingError:
    return TimingError(f"Do you mean {' or '.join(map(say_time, clock.candidates))}? Add am or pm.")


def resolve_times(clocks: tuple[Clock, ...], parts: tuple[str, ...]) -> tuple[int, ...]:
    """The times meant by a list of clocks, by parts of the day, or by both."""
    if not clocks:
        return tuple(sorted({_PARTS[part].usual for part in parts}))
    if parts:
        clocks = tuple(Clock(_within(clock, parts)) for clock in clocks)
    times: list[int] = []
    half_said = False
    for clock in reversed(clocks):
        # In "3, 4 and 5pm", the earlier ones share the half of the day.
        shared = [
            time for time in clock.candidates if half_said and 0 < times[-1] - time <= times[-1] % _NOON
        ]
        if len(clock.candidates) == 1:
            times.append(clock.candidates[0])
            half_said = clock.half_said
        elif shared:
            times.append(shared[0])
        elif clock.likely is not None:
            times.append(clock.likely)
        else:
            raise needs_am_or_pm(clock)
    for clock, time, earlier in zip(reversed(clocks), times, times[1:], strict=False):
        if time == clock.likely and time <= earlier:  # In "11am and 7:00", 7am would be out of order.
            raise needs_am_or_pm(clock)
    for part in parts:
        if not any(_in_part(time, part) for time in times):
            raise TimingError(f"None of those times is in the {part}. Give one for each part of the day.")
    return tuple(sorted(set(times)))


def resolve_window(opens: Clock, closes: Clock) -> tuple[int, int]:
    """A window's two ends. An end with no am or pm is the one that makes it shorter."""
    starts = opens.candidates
    if len(starts) > 1 and not closes.half_said:
        morning, end = starts[0], closes.candidates[0]
        if len(closes.candidates) == 1:
            starts = (morning if morning >= HOUR else morning + _NOON,)
        elif opens.likely is not None:
            starts = (opens.likely,)
        elif morning >= 6 * HOUR and end <= morning:
            starts = (morning,)
        else:
            raise needs_am_or_pm(opens)
    pairs = (((end - start) % DAY or DAY, start % DAY) for start in starts for end in closes.candidates)
    length, start = min(pairs)
    if length == DAY and start:
        raise TimingError("The window starts and ends at the same time. Leave it out to run all day.")
    return start, start + min(length, DAY - 1)

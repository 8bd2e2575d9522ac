"""Turns a phrase, a cron line or a `when` object into a Timing."""

import re
from datetime import UTC, datetime, timedelta

from .clocks import USUAL_TIME
from .cron import looks_like_cron, read_cron
from .durations import Span, parse_span
from .ends import Ends, ends_of, read_ends, read_moment, soonest
from .errors import MAX_PHRASE, TimingError, quote, require_text
from .grammar.periods import add_interval
from .grammar.times import NOW
from .implied_bounds import take_implied_bounds
from .moments import DATE_FIELDS, TIME_FIELDS, find_moment, names_a_time, names_midnight
from .phrase import Phrase, SaidTwice
from .repeats import begin, find_start, repeating_rule
from .rules import Elapsed, Once, Rule, WallClock, Window
from .scanner import read_phrase
from .timing import Timing
from .wall import END_OF_DAY, SECOND, check_year
from .wording import listed, say_rule
from .zones import find_zone

_SHAPES = ("in", "at", "every", "cron")
_EXTRAS = ("start", "between", "days")
_WANTED = "a phrase such as 'every 30 minutes', a cron line, or an object with 'in', 'at', 'every' or 'cron'"


def parse(when: object, *, zone: str, now: datetime, ends: object = None) -> Timing:
    """A timing with a slot after `now`, or a TimingError that says why not."""
    phrase, line = _read_object(when) if isinstance(when, dict) else _read_text(require_text(when, _WANTED))
    check_year(now.year)
    zone, now = find_zone(zone), now.astimezone(UTC)
    zone = phrase.zone or (phrase.start.zone if phrase.start else "") or zone
    rule: Rule
    if line or phrase.repeats or (len(phrase.monthdays) + len(phrase.nths) > 1 and not phrase.months):
        implied = take_implied_bounds(phrase, zone, now)
        start = find_start(phrase, zone, now)
        rule = begin(line, start, zone, now) if line else repeating_rule(phrase, start, zone, now)
        if start and phrase.starts_with_a_run:
            _check_first_run(rule, start.instant, zone, now)
        begins = max(start.instant, now) if start else now
        own = soonest(implied, ends_of(phrase, zone, now, begins))
    else:
        rule, begins, own = _once(phrase, zone, now), now, Ends()
    if isinstance(rule, WallClock | Window) and not line and len(say_rule(rule)) > MAX_PHRASE:
        raise TimingError("That is too many times and days for one phrase. Use a cron line.")
    ends_at, times = soonest(own, read_ends(ends, zone, now, begins))
    aligned = isinstance(rule, Elapsed) and phrase.has("marks")
    return Timing(rule, zone, ends_at, times, aligned or _starts_late(rule, now)).checked(now)


def parse_instant(text: object, *, zone: str, now: datetime) -> datetime:
    """One moment, which may be past. A day with no time is its start."""
    if isinstance(text, str):  # In a query string, an offset's "+" arrives as a space.
        text = re.sub(r"(T[\d:.]{5,30}) (\d\d(?::?\d\d)?)$", r"\1+\2", text)
    phrase, now = read_moment(text), now.astimezone(UTC)
    if phrase.delay is NOW:
        return now
    return find_moment(phrase, find_zone(zone), now, default=0, whole_day=True).instant


def _check_first_run(rule: Rule, wanted: datetime, zone: str, now: datetime) -> None:
    first = rule.next_after(now, zone)
    if first is None or abs(first - wanted) >= SECOND:
        raise TimingError(
            "That first run is past, or is not one of the repeats. Make it a schedule of its own."
        )


def _starts_late(rule: Rule, now: datetime) -> bool:
    """Whether the start delays the first slot, so that the description should mention it."""
    if isinstance(rule, Once) or rule.start is None:
        return False
    if isinstance(rule, Elapsed):
        return rule.start > now + SECOND * rule.step
    longest = rule.days.every * {"day": 1, "week": 7, "month": 31}[rule.days.unit]
    return not longest or rule.start > now + timedelta(days=longest, hours=3)


def _once(phrase: Phrase, zone: str, now: datetime) -> Once:
    if phrase.has("window", "marks", "skipped", "start", "end", "lasts") or phrase.times not in (None, 1):
        raise TimingError("Say how often, as in 'every 30 minutes' or 'daily'.")
    if names_midnight(phrase) and (phrase.days_ahead or phrase.weekdays) and not phrase.monthdays:
        raise TimingError(
            "That midnight could begin the day or end it. Write 'Friday at 12am' for the start, "
            "or 'Friday night at midnight' for the end."
        )
    return Once(find_moment(phrase, zone, now, default=USUAL_TIME, whole_day=False).instant)


def _read_text(text: str) -> tuple[Phrase, WallClock | None]:
    return read_cron(text) if looks_like_cron(text) else (_unambiguous(read_phrase(text)), None)


def _unambiguous(phrase: Phrase) -> Phrase:
    """Refuses what would be clear in an object but can be read two ways in a phrase."""
    bounds = [bound for bound in (phrase.start, phrase.end) if bound and not bound.has(*DATE_FIELDS)]
    by_day = phrase.step and not phrase.window and phrase.has("weekdays", "skipped", "period")
    if by_day and any(bound.has(*TIME_FIELDS) for bound in bounds):
        raise TimingError("Give both ends of each day's window, as in 'from 9am to 5pm', or add a date.")
    if phrase.period == Span(days=1) and len(phrase.weekdays) == 1 and not phrase.step:
        raise TimingError("That says both every day and one day of the week. Leave one out.")
    timeless = not phrase.has("step", "marks", *TIME_FIELDS) and not (
        phrase.start and names_a_time(phrase.start)
    )
    if phrase.repeats and timeless and phrase.end and phrase.end.has(*TIME_FIELDS):
        raise TimingError(
            "That time could be when it runs or when it ends. "
            "Give the time that it runs first, as in 'daily at 9am until Friday'."
        )
    return phrase


def _read_object(when: dict[object, object]) -> tuple[Phrase, WallClock | None]:
    for key in when:
        if key not in _SHAPES + _EXTRAS:
            raise TimingError(f"'when' takes {listed(map(repr, _SHAPES + _EXTRAS))}, not {quote(key)}.")
    given = {key: value for key, value in when.items() if value is not None}
    shapes = [shape for shape in _SHAPES if shape in given]
    if len(shapes) != 1:
        advice = " For the first run of a repeating schedule, use 'start'." if shapes else ""
        raise TimingError(f"'when' needs exactly one of {listed(map(repr, _SHAPES), 'or')}.{advice}")
    shape, value = shapes[0], given.pop(shapes[0])
    if shape in ("in", "at") and given:
        raise TimingError(f"{quote(next(iter(given)))} goes with 'every', not with '{shape}'.")
    if shape == "at":
        return read_moment(value), None
    if shape == "in":
        return Phrase.of(delay=parse_span(value)), None
    phrase, line = read_cron(require_text(value, "a cron line")) if shape == "cron" else _read_every(value)
    for key, extra in given.items():
        if line and key != "start":
            raise TimingError(f"A cron line gives its own days and hours, so it takes no {quote(key)}.")
        try:
            _add_extra(phrase, key, extra)
        except SaidTwice:
            raise TimingError(f"{quote(key)} is given twice: 'every' has it too.") from None
    return phrase, line


def _read_every(value: object) -> tuple[Phrase, WallClock | None]:
    if not isinstance(value, str):
        phrase = Phrase()
        add_interval(phrase, parse_span(value))
        return phrase, None
    text = require_text(value, "an interval such as '30m'")
    try:
        phrase, line = _read_text(text)
        if line or phrase.repeats:
            return phrase, line
        raise TimingError(f"{quote(text)} happens once. Use 'at' for that, or say how often.")
    except TimingError as error:
        try:  # The key may be the phrase's first word: {"every": "monday at 9am"}.
            return _unambiguous(read_phrase(f"every {text}")), None
        except TimingError:
            raise error from None


def _add_extra(phrase: Phrase, key: object, value: object) -> None:
    if key == "start":
        phrase.add(start=read_moment(value))
        return
    joint, example = (" to ", '["09:00", "17:00"]') if key == "between" else (", ", '["mon", "thu"]')
    if isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
        value = joint.join(value)
    extra = read_phrase(require_text(value, f"'{key}' as a list, such as {example}"))
    if key == "between" and extra.window and extra.said <= {"window", "business"}:
        phrase.add(window=extra.window)
    elif key == "days" and extra.said == {"weekdays"}:
        phrase.add(weekdays=extra.weekdays)
        if phrase.step and not phrase.window and len(extra.weekdays) == 7:
            phrase.window = (0, END_OF_DAY)
    else:
        raise TimingError(f"Give '{key}' as a list, such as {example}.")

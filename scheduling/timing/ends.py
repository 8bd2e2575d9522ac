"""When a schedule stops."""

from datetime import datetime
from typing import Any, NamedTuple

from .durations import parse_span
from .errors import TimingError, quote, require_text
from .grammar.bounds import check_times
from .moments import find_moment, require_moment
from .phrase import Phrase
from .scanner import read_phrase
from .wall import END_OF_DAY
from .words import read_words

_END_FIELDS = {"end", "lasts", "lasts_from_now", "times"}
_AN_END = "an end such as '8 hours', '5 times' or 'until friday 5pm'"
_A_TIME = "a time such as '2027-03-04T09:00' or 'friday 5pm'"


class Ends(NamedTuple):
    at: datetime | None = None
    times: int | None = None


def soonest(*ends: Ends) -> Ends:
    """The earliest time and the smallest count among them."""
    return Ends(
        min((end.at for end in ends if end.at), default=None),
        min((end.times for end in ends if end.times), default=None),
    )


def ends_of(phrase: Phrase, zone: str, now: datetime, begins: datetime) -> Ends:
    """The end that a phrase gives. "For 2 hours" counts from `begins`; "for the next 2 hours", from now."""
    ends = [Ends(times=phrase.times)]
    if phrase.lasts:
        ends.append(Ends(phrase.lasts.after(now if phrase.lasts_from_now else begins, zone)))
    if phrase.end:
        moment = find_moment(phrase.end, zone, now, default=END_OF_DAY, whole_day=True, after=begins)
        ends.append(Ends(moment.instant))
    return soonest(*ends)


def read_ends(ends: object, zone: str, now: datetime, begins: datetime) -> Ends:
    if ends is None or (isinstance(ends, str) and ends.strip().lower() in ("", "never")):
        return Ends()
    try:
        phrase = _from_object(ends) if isinstance(ends, dict) else _from_phrase(ends)
        return ends_of(phrase, phrase.zone or zone, now, begins)
    except TimingError as error:
        error.field = "ends"
        raise


def _from_object(ends: dict[object, Any]) -> Phrase:
    for key in ends:
        if key not in ("after", "at", "times"):
            raise TimingError(f"'ends' takes 'after', 'at' and 'times', not {quote(key)}.")
    phrase = Phrase()
    if (after := ends.get("after")) is not None:
        phrase.lasts = parse_span(after)
    if (at := ends.get("at")) is not None:
        phrase.end = read_moment(at)
    if (times := ends.get("times")) is not None:
        whole = isinstance(times, float) and times.is_integer()
        typed = isinstance(times, str) and len(times) < 20 and times.strip().isdecimal()
        phrase.times = check_times(int(times) if whole or typed else times)
    return phrase


def read_moment(value: object) -> Phrase:
    text = value.isoformat() if isinstance(value, datetime) else value
    return require_moment(read_phrase(require_text(text, _A_TIME), advice=f"Give {_A_TIME}."))


def _from_phrase(ends: object) -> Phrase:
    text = require_text(ends, f"{_AN_END}, or an object")
    words = read_words(text)
    if len(words) > 2 and words[0].text == "after" and words[-1].text in ("time", "run"):
        text = text[words[1].start :]
    phrase = read_phrase(text, advice=f"Give {_AN_END}.")
    if phrase.said - {"zone"} <= _END_FIELDS and phrase.said != {"zone"}:
        return phrase
    if phrase.has("step", "period"):
        return Phrase(lasts=parse_span(text))
    return Phrase(end=require_moment(phrase))

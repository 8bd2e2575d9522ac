"""What time."""

import re
from re import Match

from ..clocks import CLOCK, CLOCK_AHEAD, PART, read_clock, read_minutes, resolve_window
from ..durations import DURATION, Span, read_span
from ..errors import TimingError
from ..phrase import Phrase
from ..wall import HOUR, MINUTE, SECOND
from ..zones import find_zone
from .clause import AND, Clauses, several

clause = Clauses()

NOW = Span(elapsed=SECOND)  # The soonest that a slot can be.
_NINE_TO_FIVE = (9 * HOUR, 17 * HOUR)
_AT = rf"(?:at (?:exactly )?|{CLOCK_AHEAD})"
_MARK = r"(?::\d\d|minute \d\d?|(?:half|(?:a )?quarter|\d\d?(?: minute)?) past(?! \d| noon| midnight))"


@clause(rf"{_AT}({CLOCK})(?: sharp)?", in_moment=True)
@clause(rf"{_AT}({CLOCK}(?: {AND} (?:at )?{CLOCK})+)")
@clause(r"at (1[3-9]|2[0-3]|\d{4}) hour", in_moment=True)
@clause(rf"(?:(?<=night )|(?<=morning )|(?<=afternoon )|(?<=evening ))({CLOCK})", in_moment=True)
def _clocks(phrase: Phrase, match: Match[str]) -> None:
    phrase.add(clocks=tuple(map(read_clock, re.split(rf" {AND} (?:at )?", match[1]))))


@clause(rf"(?:from |between )?({CLOCK}) (?:-|to|until|through) ({CLOCK})")
@clause(rf"between ({CLOCK}) and ({CLOCK})")
def _window(phrase: Phrase, match: Match[str]) -> None:
    phrase.add(window=resolve_window(read_clock(match[1]), read_clock(match[2])))


clause.fixed(r"(?:during |in )?(?:business|working|work|office) hour", window=_NINE_TO_FIVE, business=True)
clause.fixed(r"24/7|(?:a)?round the clock", window=None)


@clause(rf"(?:in the |at )?{PART}", in_moment=True)
@clause(rf"(?:in the |at )?{PART}s?(?: {AND} (?:every |in the |at )?{PART}s?)*|nightly")
def _parts(phrase: Phrase, match: Match[str]) -> None:
    phrase.add(parts=tuple(re.findall(PART, match[0])))
    phrase.repeats |= match[0].endswith(("s", "nightly"))


@clause(rf"this ({PART})|to(night)", in_moment=True)
def _part_of_today(phrase: Phrase, match: Match[str]) -> None:
    phrase.add(days_ahead=0, parts=(match[1] or match[2],))


@clause(rf"at ({several(_MARK)})(?: (?:of |past )?(?:the|every) hour)?")
def _marks(phrase: Phrase, match: Match[str]) -> None:
    said = re.findall(r"half|quarter|\d+", match[1])
    minutes = set(map(read_minutes, said))
    if max(minutes) > 59:
        raise TimingError("There is no such time: minutes past the hour run from 0 to 59.")
    phrase.add(marks=tuple(minute * MINUTE for minute in sorted(minutes)))
    phrase.repeats |= match[0].endswith("hour")


@clause(r"on the (half )?hour|(?:at )?(?:the )?top of (?:the|every) hour")
def _on_the_hour(phrase: Phrase, match: Match[str]) -> None:
    phrase.add(marks=(30 * MINUTE if match[1] else 0,))
    phrase.repeats = True


@clause(rf"(?:in|after|\+) ({DURATION})(?: time| from now)?", in_moment=True)
@clause(rf"({DURATION}) (?:from now|from today|later)", in_moment=True)
def _delay(phrase: Phrase, match: Match[str]) -> None:
    phrase.add(delay=read_span(match[1]))


@clause(rf"({DURATION}) ago", in_moment=True)
def _ago(phrase: Phrase, match: Match[str]) -> None:
    phrase.add(delay=read_span(match[1]).times(-1))


clause.fixed(r"(?:right )?now|immediately|right away", in_moment=True, delay=NOW)


@clause(r"(?:at )?iso:([^ \[]+)(?:\[(\S+)\])?", in_moment=True)
def _stamp(phrase: Phrase, match: Match[str]) -> None:
    phrase.add(stamp=match[1], **({"zone": find_zone(match[2])} if match[2] else {}))

"""How often."""

from re import Match

from ..clocks import PART
from ..durations import DURATION, PERIOD, UNIT, Span, read_span
from ..errors import TimingError, quote
from ..reading import Reading
from ..wall import DAY, SECOND
from .clause import AND, Clauses
from .dates import DAY_NAME, MONTH, ORDINAL, WORKING_DAY, read_ordinal

clause = Clauses()

ADVERBS = {
    "hourly": "hour",
    "half hourly": "half hour",
    "quarter hourly": "quarter hour",
    "daily": "day",
    "weekly": "week",
    "fortnightly": "fortnight",
    "monthly": "month",
    "quarterly": "quarter",
    "half yearly": "6 month",
    "yearly": "year",
}
_ADVERB = f"(?:{'|'.join(ADVERBS)})"
_SECOND_AS_ORDINAL = rf"second (?:{DAY_NAME}|of|{AND} (?:the )?{ORDINAL})"


def say_every(reading: Reading, span: Span) -> None:
    if span.months and (span.days or span.elapsed):
        raise TimingError("Months can't be mixed with smaller units in an interval. Use one or the other.")
    if not span.elapsed:
        reading.say(period=span)
    elif span.elapsed < SECOND and not span.days:
        raise TimingError("An interval must be at least a second.")
    elif span.elapsed % SECOND:
        raise TimingError("An interval must be a whole number of seconds.")
    else:
        reading.say(step=span.days * DAY + span.elapsed // SECOND)
    reading.repeats = True


@clause(rf"(?:once |at )?every (?:single )?(?!week day |{_SECOND_AS_ORDINAL})({PERIOD})")
@clause(rf"(?:at|in) ({DURATION}) interval")
@clause(rf"at interval of ({DURATION})")
def _every(reading: Reading, match: Match[str]) -> None:
    say_every(reading, read_span(match[1]))
    reading.quarterly |= match[1] == "quarter"


@clause(rf"^({DURATION})(?! from (?!\S+ (?:[ap]m )?(?:to|until|-) ))")
def _bare(reading: Reading, match: Match[str]) -> None:
    """Not "2 hours from 3pm", which is no interval."""
    _every(reading, match)


@clause(rf"(?:once )?({_ADVERB})")
def _adverb(reading: Reading, match: Match[str]) -> None:
    say_every(reading, read_span(ADVERBS[match[1]]))
    reading.quarterly |= match[1] == "quarterly"


@clause(rf"(?:every )?other (?!week day )({UNIT})")
def _every_other(reading: Reading, match: Match[str]) -> None:
    say_every(reading, read_span(match[1]).times(2))


@clause(rf"(?:every )?other(?= (?!{WORKING_DAY})(?:{DAY_NAME}|weekend))")
def _every_other_week(reading: Reading, match: Match[str]) -> None:
    say_every(reading, Span(days=14))


@clause(rf"every (?!last)({ORDINAL}) (?!week day )({UNIT})(?! (?:of|in the) )")
def _every_nth(reading: Reading, match: Match[str]) -> None:
    say_every(reading, read_span(match[2]).times(read_ordinal(match[1])))


@clause(rf"every(?= (?:{DAY_NAME}|{WORKING_DAY}|weekends?|{PART}|noon|midnight|{MONTH}|{ORDINAL}) )")
@clause(rf"every(?= \d\d? {MONTH} | end of )")
def _repeats(reading: Reading, match: Match[str]) -> None:
    reading.repeats = True


@clause(rf"(?:once|(\d+) (?:time|x)) (?:(?:a|per|every) ({UNIT})|({_ADVERB}))")
def _per(reading: Reading, match: Match[str]) -> None:
    count, span = int(match[1] or 1), read_span(match[2] or ADVERBS[match[3]])
    if not 1 <= count <= DAY:
        raise TimingError(f"The count must be at least 1 and at most {DAY:,}.")
    if span.elapsed:
        say_every(reading, Span(elapsed=span.elapsed / count))
    else:
        say_every(reading, span)
        reading.say(per_period=count)


@clause(r"(?:bi ?|semi ?)(week|month)ly")
def _bi(reading: Reading, match: Match[str]) -> None:
    unit = match[1]
    raise TimingError(f"{quote(match[0])} can mean twice a {unit} or 'every 2 {unit}s'. Say which.")

"""How often."""

from re import Match

from ..clocks import PART
from ..durations import DURATION, PERIOD, UNIT, Span, read_span
from ..errors import TimingError, quote
from ..phrase import Phrase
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


def add_interval(phrase: Phrase, span: Span) -> None:
    if span.months and (span.days or span.elapsed):
        raise TimingError("Months can't be mixed with smaller units in an interval. Use one or the other.")
    if not span.elapsed:
        phrase.add(period=span)
    elif span.elapsed < SECOND and not span.days:
        raise TimingError("An interval must be at least a second.")
    elif span.elapsed % SECOND:
        raise TimingError("An interval must be a whole number of seconds.")
    else:
        phrase.add(step=span.days * DAY + span.elapsed // SECOND)
    phrase.repeats = True


@clause(rf"(?:once |at )?every (?:single )?(?!week day |{_SECOND_AS_ORDINAL})({PERIOD})")
@clause(rf"(?:at|in) ({DURATION}) interval")
@clause(rf"at interval of ({DURATION})")
def _every(phrase: Phrase, match: Match[str]) -> None:
    add_interval(phrase, read_span(match[1]))
    phrase.quarterly |= match[1] == "quarter"


@clause(rf"^({DURATION})(?! from (?!\S+ (?:[ap]m )?(?:to|until|-) ))")
def _bare(phrase: Phrase, match: Match[str]) -> None:
    """A duration alone, such as "30m". The pattern leaves out "2 hours from 3pm", which is no interval."""
    _every(phrase, match)


@clause(rf"(?:once )?({_ADVERB})")
def _adverb(phrase: Phrase, match: Match[str]) -> None:
    add_interval(phrase, read_span(ADVERBS[match[1]]))
    phrase.quarterly |= match[1] == "quarterly"


@clause(rf"(?:every )?other (?!week day )({UNIT})")
def _every_other(phrase: Phrase, match: Match[str]) -> None:
    add_interval(phrase, read_span(match[1]).times(2))


@clause(rf"(?:every )?other(?= (?!{WORKING_DAY})(?:{DAY_NAME}|weekend))")
def _every_other_week(phrase: Phrase, match: Match[str]) -> None:
    add_interval(phrase, Span(days=14))


@clause(rf"every (?!last)({ORDINAL}) (?!week day )({UNIT})(?! (?:of|in the) )")
def _every_nth(phrase: Phrase, match: Match[str]) -> None:
    add_interval(phrase, read_span(match[2]).times(read_ordinal(match[1])))


@clause(rf"every(?= (?:{DAY_NAME}|{WORKING_DAY}|weekends?|{PART}|noon|midnight|{MONTH}|{ORDINAL}) )")
@clause(rf"every(?= \d\d? {MONTH} | end of )")
def _repeats(phrase: Phrase, match: Match[str]) -> None:
    phrase.repeats = True


@clause(rf"(?:once|(\d+) (?:time|x)) (?:(?:a|per|every) ({UNIT})|({_ADVERB}))")
def _per(phrase: Phrase, match: Match[str]) -> None:
    count, span = int(match[1] or 1), read_span(match[2] or ADVERBS[match[3]])
    if not 1 <= count <= DAY:
        raise TimingError(f"The count must be at least 1 and at most {DAY:,}.")
    if span.elapsed:
        add_interval(phrase, Span(elapsed=span.elapsed / count))
    else:
        add_interval(phrase, span)
        phrase.add(per_period=count)


@clause(r"(?:bi ?|semi ?)(week|month)ly")
def _bi(phrase: Phrase, match: Match[str]) -> None:
    unit = match[1]
    raise TimingError(f"{quote(match[0])} can mean twice a {unit} or 'every 2 {unit}s'. Say which.")

"""For how long, and how many times. "Starting" and "until" open a phrase of their own: see `scanner`."""

from re import Match

from ..days import LAST
from ..durations import DURATION, PERIOD, read_span
from ..errors import TimingError
from ..phrase import Phrase
from .clause import Clauses

clause = Clauses()

MOST_TIMES = 1_000_000_000


def check_times(times: object) -> int:
    if isinstance(times, bool) or not isinstance(times, int) or not 1 <= times <= MOST_TIMES:
        raise TimingError(
            f"The number of times must be whole, at least 1 and at most {MOST_TIMES:,}.", "ends"
        )
    return times


@clause(rf"(?:for|(?:and |then )?(?:ending|end) after) ({DURATION})")
def _lasts(phrase: Phrase, match: Match[str]) -> None:
    phrase.add(lasts=read_span(match[1]))


@clause(rf"(?:for|over|during) (?:the )?next ({PERIOD})")
def _lasts_from_now(phrase: Phrase, match: Match[str]) -> None:
    phrase.add(lasts=read_span(match[1]), lasts_from_now=True)


@clause(r"(?:for the rest|until (?:the )?end) of (?:(?:the )?day|today)")
def _rest_of_today(phrase: Phrase, match: Match[str]) -> None:
    phrase.add(end=Phrase.of(days_ahead=0))


@clause(r"for the rest of (?:the|this) week")
def _rest_of_the_week(phrase: Phrase, match: Match[str]) -> None:
    phrase.add(end=Phrase.of(weeks_ahead=0, weekdays=(6,)))


@clause(r"for the rest of (?:the|this) (month|quarter|year)")
def _rest_of(phrase: Phrase, match: Match[str]) -> None:
    phrase.add(end=Phrase.of(within=match[1], monthdays=(LAST,)))


@clause(
    r"(?:for |(?:and |then )?(?:ending|end) after |at most |up to |max )?"
    r"(\d+) (?:time|run|x)(?: in total| total)?"
)
@clause(r"[x×] (\d+)")
@clause(r"(?:just |only )?once()")
def _times(phrase: Phrase, match: Match[str]) -> None:
    phrase.add(times=check_times(int(match[1] or 1)))


clause.fixed("forever", end=None, lasts=None, times=None)

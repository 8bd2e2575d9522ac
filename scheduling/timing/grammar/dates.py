"""Which days."""

import re
from datetime import date
from re import Match

from ..days import LAST, MONTHS, WEEKDAYS, WORKDAY, WORKWEEK
from ..durations import DURATION, read_span
from ..errors import TimingError, quote
from ..phrase import Phrase
from ..wall import check_year
from ..wording import say_day
from .clause import AND, Clauses, several

clause = Clauses()

DAY_NAME = f"(?:{'|'.join(WEEKDAYS)})s?"
MONTH = f"(?:{'|'.join(MONTHS)})"
ORDINAL = r"(?:\d+th|second|last)"
WORKING_DAY = r"(?:weekdays?|(?:business|working|work|week) day)"
_THROUGH = r"(?:-|to|through)"
_DAYS_ITEM = rf"(?:(?:from )?{DAY_NAME} {_THROUGH} {DAY_NAME}|{DAY_NAME}|{WORKING_DAY}|weekends?)"
_DAYS = rf"{_DAYS_ITEM}(?: (?:{AND} (?:every |on )?)?{_DAYS_ITEM})*"
_MONTH_LIST = several(rf"{MONTH}(?: {_THROUGH} {MONTH})?(?! \d+(?:th)? (?![ap]m ))")
_ORDINALS = several(rf"(?:the )?{ORDINAL}")
_NTH = rf"({_ORDINALS}) ({DAY_NAME}|{WORKING_DAY})"
_MONTHDAY = (
    rf"(?:the )?(?:\d+th(?! run )(?: {_THROUGH} (?:the )?\d+th)?(?: day)?"
    r"|(?:second|last) day|last(?= of)|(?<=the )second)"
)
_YEAR = r"(?:(?: ,)? (\d{4})(?! [ap]m ))?"
_DAYS_AHEAD = {"yesterday": -1, "today": 0, "tomorrow": 1, "day after tomorrow": 2}


def read_ordinal(word: str) -> int:
    return {"second": 2, "last": LAST}.get(word) or int(word.removesuffix("th"))


def _cycle(names: tuple[str, ...], words: str) -> set[int]:
    """The positions of the names in a list such as "friday - monday and wednesday"."""
    name = "|".join(names)
    found: set[int] = set()
    for first, last in re.findall(rf"({name})s?(?: {_THROUGH} ({name}))?", words):
        start, length = names.index(first), (names.index(last or first) - names.index(first)) % len(names)
        found.update((start + step) % len(names) for step in range(length + 1))
    return found


def _read_weekdays(words: str) -> tuple[int, ...]:
    days = _cycle(WEEKDAYS, words)
    days.update(WORKWEEK if re.search(WORKING_DAY, words) else ())
    days.update((5, 6) if "weekend" in words else ())
    return tuple(sorted(days))


@clause(
    rf"((?:this coming|this|coming|next) )?({'|'.join(WEEKDAYS)})(?: ,(?= (?:\S+ )?{MONTH}))?", in_moment=True
)
def _weekday(phrase: Phrase, match: Match[str]) -> None:
    which = {"which": match[1].split()[-1]} if match[1] else {}
    phrase.add(weekdays=(WEEKDAYS.index(match[2]),), **which)


@clause(rf"(?:during )?({_DAYS})")
def _weekdays(phrase: Phrase, match: Match[str]) -> None:
    phrase.add(weekdays=_read_weekdays(match[1]))
    phrase.repeats = True


@clause(rf"(?:except(?: for)?|(?:but )?not|but) (?:on )?(?:the )?({_DAYS})")
def _skipped(phrase: Phrase, match: Match[str]) -> None:
    phrase.add(skipped=_read_weekdays(match[1]))


@clause(several(f"(?:{_NTH})"), in_moment=True)
def _nths(phrase: Phrase, match: Match[str]) -> None:
    nths = {
        (read_ordinal(nth), WEEKDAYS.index(name) if name in WEEKDAYS else WORKDAY)
        for ordinals, said in re.findall(_NTH, match[0])
        for name in [said.removesuffix("s")]
        for nth in re.findall(ORDINAL, ordinals)
    }
    if any(nth == 0 or nth > (23 if day == WORKDAY else 5) for nth, day in nths):
        raise TimingError("No month has that many of those days.")
    phrase.add(nths=tuple(sorted(nths)))


@clause(several(_MONTHDAY), in_moment=True)
@clause(r"(?<=on )day " + several(r"\d\d?(?! [ap]m )"))
def _monthdays(phrase: Phrase, match: Match[str]) -> None:
    days: set[int] = set()
    for first, last in re.findall(rf"(\d+|second|last)(?:th {_THROUGH} (?:the )?(\d+))?", match[0]):
        low, high = read_ordinal(first), read_ordinal(last or first)
        if low == 0 or not low <= high <= 31:
            raise TimingError("There is no such date: the days of a month run from the 1st to the 31st.")
        days.update(range(low, high + 1))
    phrase.add(monthdays=tuple(sorted(days)))


@clause(
    r"(?:at )?(?:the )?(starting|end)"
    r"(?: of (?:the )?(month|quarter|year)"
    rf"|(?= of (?:every (?:month|quarter|year)|(?:this|next) month|{MONTH})))",
    in_moment=True,
)
def _edge(phrase: Phrase, match: Match[str]) -> None:
    """Unlike "the last day of the month", "the end of the month" does not by itself repeat."""
    phrase.add(monthdays=(LAST if match[1] == "end" else 1,), **({"within": match[2]} if match[2] else {}))


@clause(r"(?:of|in) (?:the |every |a )?(month|quarter|year)(?! hour)", in_moment=True)
def _within(phrase: Phrase, match: Match[str]) -> None:
    phrase.add(within=match[1])
    phrase.repeats = True


@clause(rf"(?:of|in|during|(?<=every)) ?(?:every )?({_MONTH_LIST}){_YEAR}", in_moment=True)
@clause(rf"(?<=every )({_MONTH_LIST})()")
@clause(rf"(?<=th )({MONTH}){_YEAR}", in_moment=True)
def _months(phrase: Phrase, match: Match[str]) -> None:
    months = tuple(sorted(month + 1 for month in _cycle(MONTHS, match[1])))
    phrase.add(months=months, **({"year": int(match[2])} if match[2] else {}))
    phrase.repeats |= len(months) > 1 or "every" in match[0]


@clause(rf"(?P<month>{MONTH}) (?:the )?(?P<day>\d\d?)(?:th)?(?! [ap]m ){_YEAR}", in_moment=True)
@clause(rf"(?P<day>\d\d?) (?:of )?(?P<month>{MONTH}){_YEAR}", in_moment=True)
def _named_date(phrase: Phrase, match: Match[str]) -> None:
    _add_date(
        phrase, int(match[3]) if match[3] else None, MONTHS.index(match["month"]) + 1, int(match["day"])
    )


@clause(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", in_moment=True)
def _year_first(phrase: Phrase, match: Match[str]) -> None:
    _add_date(phrase, int(match[1]), int(match[2]), int(match[3]))


@clause(r"(?!24/7 )(\d\d?)(?:/|[-.](?=\d+[-.]))(\d\d?)(?:[-/.](\d{4}|\d\d))?", in_moment=True)
def _year_last(phrase: Phrase, match: Match[str]) -> None:
    low, high = sorted((int(match[1]), int(match[2])))
    if 1 <= low < high <= 12:
        one, other = say_day(date(2000, low, high)), say_day(date(2000, high, low))
        raise TimingError(f"{quote(match[0])} could be {one} or {other}. Write the month's name.")
    year = int(match[3]) + (2000 if len(match[3]) == 2 else 0) if match[3] else None
    _add_date(phrase, year, low, high)


def _add_date(phrase: Phrase, year: int | None, month: int, day: int) -> None:
    if not (1 <= month <= 12 and 1 <= day <= 31):
        raise TimingError("There is no such date. Write one like '4 March' or '2027-03-04'.")
    if year is not None:
        check_year(year)
    phrase.add(months=(month,), monthdays=(day,), **({} if year is None else {"year": year}))


@clause("|".join(_DAYS_AHEAD), in_moment=True)
def _days_ahead(phrase: Phrase, match: Match[str]) -> None:
    phrase.add(days_ahead=_DAYS_AHEAD[match[0]])


@clause(r"(?:of )?(this|next) week", in_moment=True)
def _weeks_ahead(phrase: Phrase, match: Match[str]) -> None:
    phrase.add(weeks_ahead=int(match[1] == "next"))


@clause(r"(?:of )?(this|next) month", in_moment=True)
def _months_ahead(phrase: Phrase, match: Match[str]) -> None:
    phrase.add(months_ahead=int(match[1] == "next"))


@clause(rf"({DURATION}) from (?:this )?(tomorrow|{'|'.join(WEEKDAYS)})", in_moment=True)
def _after_a_day(phrase: Phrase, match: Match[str]) -> None:
    span = read_span(match[1])
    if span.months or span.elapsed or (match[2] in WEEKDAYS and span.days % 7):
        raise TimingError(f"Count from {match[2]} in weeks, or name the date.")
    if match[2] in WEEKDAYS:
        phrase.add(weekdays=(WEEKDAYS.index(match[2]),), weeks_after=span.days // 7)
    else:
        phrase.add(days_ahead=1 + span.days)

"""Reads a phrase from left to right, always taking the longest clause that fits."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import accumulate

from .days import MONTHS, WEEKDAYS
from .durations import missing_unit
from .errors import TimingError, quote
from .grammar import CLAUSES
from .grammar.clause import Clause
from .grammar.periods import ADVERBS
from .phrase import Phrase, SaidTwice
from .words import read_words

_PUNCTUATION = r"""[,;.!()"'`]"""
_LEAD_IN = re.compile(
    rf"(?:(?:{_PUNCTUATION}|on(?! the (?:half )?hour)|the(?! second )|only(?! once)|of(?= every (?:other|\d))"
    r"|^run|repeat|(?:and|then)(?= (?:repeat|starting|ending|until))) )*"
)
_TAIL = re.compile(rf"(?:(?:{_PUNCTUATION}|only) )*")
_MOMENT_LEAD_IN = re.compile(r"(?:on )?(?:the (?!second ))?")
_STARTS = re.compile(r"(?:starting(?: from)?|from|between|as of|1th run) ")
_ENDS = re.compile(r"(?:until|through|ending|up to|up until) ")
_THEN = re.compile(rf"(?:, )?(?:and )?then (?:repeat )?(?=(?:every|{'|'.join(ADVERBS)}) )")
_DAY_WORDS = (*WEEKDAYS, "weekday", "weekend", "tomorrow", "tonight")
_UNIT_WORDS = ("second", "minute", "quarter", "hour", "night", "week", "month")
_VOCABULARY = (*_DAY_WORDS, *MONTHS, *ADVERBS, *_UNIT_WORDS, "every", "until")
_EXAMPLES = "Try something like 'every 30 minutes', 'weekdays at 9am', 'tomorrow at 3pm' or a cron line."


class Scanner:
    def __init__(self, text: str) -> None:
        self.text = text
        self.words = read_words(text)
        self.line = "".join(f"{word.text} " for word in self.words)
        self._offsets = list(accumulate((len(word.text) + 1 for word in self.words), initial=0))
        self.phrase = Phrase()
        self.position = 0  # In `line`, after the last clause that was understood.
        self.attempted = 0  # In `line`, after the last clause that was tried.

    def steps(self) -> Iterator[None]:
        """Takes clauses until none fits, pausing after each."""
        if _THEN.search(self.line):
            first, at = self._moment(_skip(_STARTS, self.line, 0))
            if first.said and (then := _THEN.match(self.line, at)):
                self.phrase.add(start=first, starts_with_a_run=True)
                self.position = then.end()
        while True:
            at = _skip(_LEAD_IN, self.line, self.position)
            if found := self._longest(at, in_moment=False):
                self.attempted = found[1].end() + 1
                found[0].meaning(self.phrase, found[1])
                self.position = self.attempted
            elif reached := self._bound(at):
                self.position = reached
            else:
                return
            yield

    def _longest(self, at: int, *, in_moment: bool) -> tuple[Clause, re.Match[str]] | None:
        usable = (clause for clause in CLAUSES if clause.in_moment or not in_moment)
        fits = ((clause, match) for clause in usable if (match := clause.pattern.match(self.line, at)))
        return max(fits, key=lambda fit: fit[1].end(), default=None)

    def _bound(self, at: int) -> int | None:
        """Takes "starting …", "until …" or "from … to …", and gives the position after it."""
        opening = _STARTS.match(self.line, at) or _ENDS.match(self.line, at)
        if not opening:
            return None
        first, at = self._moment(opening.end())
        if not first.said:
            return None
        self.attempted = at
        if opening.re is _ENDS:
            self.phrase.add(end=first)
            return at
        joint = {"from ": ("to ", "- "), "between ": ("and ",)}.get(opening[0], ())
        if self.line.startswith(joint, at):
            last, after = self._moment(self.line.index(" ", at) + 1)
            if last.said:
                self.phrase.add(start=first, end=last)
                return after
        if opening[0] == "between ":
            return None
        self.phrase.add(start=first, starts_with_a_run=opening[0] == "1th run ")
        return at

    def _moment(self, at: int) -> tuple[Phrase, int]:
        moment = Phrase()
        while found := self._longest(_skip(_MOMENT_LEAD_IN, self.line, at), in_moment=True):
            try:
                found[0].meaning(moment, found[1])
            except SaidTwice:
                break
            at = found[1].end() + 1
        return moment, at

    def source_offset(self, position: int) -> int:
        """Where in the text the words before `position` end."""
        return self.words[self._offsets.index(position) - 1].end if position else 0

    def said_twice(self) -> TimingError:
        again = self.text[self.source_offset(self.position) : self.source_offset(self.attempted)]
        return TimingError(
            f"{quote(again.strip(' ,'))} clashes with what comes before it. "
            "For different times on different days, make two schedules."
        )

    def not_understood(self, advice: str = _EXAMPLES) -> TimingError:
        rest = self.line[self.position :].split()
        number = re.fullmatch(r"(every |in |for |after )?([0-9.]*[0-9]) ", self.line[self.position :])
        if number and (number[1] or not self.position):
            return missing_unit(number[2])
        unread = self.text[self.source_offset(self.position) :].strip(" ,")
        return TimingError(f"{quote(unread)} is not understood. {self._likely_cause(rest) or advice}")

    def _likely_cause(self, rest: list[str]) -> str | None:
        for word in rest[:4]:
            if meant := misspelt(word, _VOCABULARY):
                return f"Did you mean '{meant}' for {quote(word)}?"
        if rest[0] == "and" and self.phrase.has("clocks"):
            return "For different times on different days, make two schedules."
        if rest[0] == "except":
            return "Only days of the week can be left out, as in 'except weekends'."
        return None


def misspelt(word: str, vocabulary: tuple[str, ...] = _DAY_WORDS) -> str | None:
    """The word that was probably meant, if this one is a near miss."""
    word = word.removesuffix("s")
    if len(word) < 4 or word in vocabulary or word in _VOCABULARY:
        return None
    return next(iter(get_close_matches(word, vocabulary, 1, 0.82)), None)


def _skip(pattern: re.Pattern[str], line: str, at: int) -> int:
    match = pattern.match(line, at)
    return match.end() if match else at


def read_phrase(text: str, advice: str = _EXAMPLES) -> Phrase:
    """Raises TimingError unless all is understood, with `advice` if the cause is not clear."""
    scanner = Scanner(text)
    try:
        for _ in scanner.steps():
            pass
    except SaidTwice:
        raise scanner.said_twice() from None
    if not scanner.words:
        raise TimingError("Give a time, such as 'every 30 minutes' or 'tomorrow at 3pm'.")
    if not scanner.position or _skip(_TAIL, scanner.line, scanner.position) < len(scanner.line):
        raise scanner.not_understood(advice)
    return scanner.phrase

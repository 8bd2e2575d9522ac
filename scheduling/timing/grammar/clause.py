"""A clause is a pattern over standard spellings, and a function that adds its values to the Phrase."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from ..phrase import Phrase

Meaning = Callable[[Phrase, re.Match[str]], None]

AND = r"(?:, and|,|and|/)"


@dataclass
class Clause:
    source: str
    meaning: Meaning
    in_moment: bool  # It can be part of what follows "starting" or "until".

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(f"(?:{self.source})(?= )", re.ASCII)


class Clauses(list[Clause]):
    def __call__(self, pattern: str, *, in_moment: bool = False) -> Callable[[Meaning], Meaning]:
        def add(meaning: Meaning) -> Meaning:
            self.append(Clause(pattern, meaning, in_moment))
            return meaning

        return add

    def fixed(self, pattern: str, *, in_moment: bool = False, **values: object) -> None:
        """Adds a clause that always means the same values."""
        self.append(Clause(pattern, lambda phrase, match: phrase.add(**values), in_moment))


def several(item: str, joint: str = AND) -> str:
    return rf"{item}(?: {joint} {item})*"

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

NAMED = 5


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"
    PROBLEM = "problem"


@dataclass(frozen=True)
class Finding:
    level: Level
    text: str
    fix: str = ""


def ok(text: str) -> Finding:
    return Finding(Level.OK, text)


def warning(text: str, fix: str) -> Finding:
    return Finding(Level.WARNING, text, fix)


def problem(text: str, fix: str) -> Finding:
    return Finding(Level.PROBLEM, text, fix)


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def some(names: Iterable[str], total: int) -> str:
    """The first NAMED of several things."""
    return ", ".join(names) + (f" and {total - NAMED:,} more" if total > NAMED else "")

"""The moments between which a crash or a race matters. Tests stop a process at one; nothing else listens."""

from collections.abc import Callable
from enum import StrEnum, auto


class Checkpoint(StrEnum):
    """Those that end in -ing are inside a transaction; the others are between two."""

    TICK = auto()
    FIRING = auto()
    FIRED = auto()
    CLAIMING = auto()
    CLAIMED = auto()
    ANSWERED = auto()
    STORING = auto()
    STORED = auto()
    CHANGING = auto()

    def reach(self) -> None:
        for listener in listeners:
            listener(self)


listeners: list[Callable[[Checkpoint], None]] = []

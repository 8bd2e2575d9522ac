"""The one error that this package raises."""

from typing import Literal

Field = Literal["when", "ends", "timezone"]

MAX_PHRASE = 500


class TimingError(ValueError):
    """The message names the cause, and `field` the input that is wrong."""

    def __init__(self, message: str, field: Field = "when") -> None:
        super().__init__(message)
        self.field: Field = field


def never_fires() -> TimingError:
    return TimingError("That never fires: no date in the calendar fits it.")


def quote(text: object) -> str:
    """The user's words, short and printable, for a message."""
    shown = "".join(char if char.isprintable() else " " for char in str(text)[:61]).strip()
    return f"'{shown[:60]}…'" if len(shown) > 60 else f"'{shown}'"


def require_text(value: object, wanted: str) -> str:
    if not isinstance(value, str) or not value.strip():
        raise TimingError(f"Give {wanted}.")
    if len(value) > MAX_PHRASE:
        raise TimingError(f"That is {len(value):,} characters long; the limit is {MAX_PHRASE}.")
    return value.strip()

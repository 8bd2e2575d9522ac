"""One declared field of a definition."""

from collections.abc import Callable, Collection
from dataclasses import KW_ONLY, dataclass
from enum import Enum
from typing import Any, Generic, TypeVar

from rest_framework import serializers

T = TypeVar("T")


class Section(Enum):
    """The folds of a form. A field with none is always in view."""

    TIMING = "Timing", "End, time zone, overlap, lateness"
    DELIVERY = "Delivery", "Session, model, inputs, name"
    FAILURE = "Failure", "What a good reply is, timeout, retries"
    NOTIFICATIONS = "Notifications", "Mail, Slack, your phone"
    BUDGET = "Budget", "Once it is spent, slots are skipped"

    def __init__(self, title: str, summary: str) -> None:
        self.title, self.summary = title, summary


@dataclass
class Field(Generic[T]):
    """Read on a Definition, it gives the stored value."""

    # Reads what is sent, and has the label, the help and the limits.
    input: serializers.Field[Any, Any, Any, Any]
    default: T
    section: Section | None = None
    _: KW_ONLY
    # A new schedule must be given it, and null is refused.
    required: bool = False
    # An agent may only propose a change to it.
    guarded: bool = False
    # The tools that take it, and what they tell a model about it. Every chat turn pays for these words.
    tools: Collection[str] = ()
    tool_help: str | None = None
    # Puts a value, as it is shown, in words.
    say: Callable[[Any], str] | None = None

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, definition: Any, owner: type) -> T:
        value: T = definition.stored.get(self.name, self.default)
        return value

    @property
    def label(self) -> str:
        return str(self.input.label or self.name.capitalize())

    def shown(self, value: T) -> Any:
        is_plain = value is None or isinstance(self.input, serializers.Serializer)
        return value if is_plain else self.input.to_representation(value)

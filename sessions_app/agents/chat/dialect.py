"""What differs between model APIs: how a request is written and how its answer is read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from ..protocol import Tool
from ..usage import count

Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: object  # JSON text or an object, as the model gave it.


@dataclass(slots=True)
class Step:
    """One answer of the model."""

    text: str
    # The answer as it must be handed back for the model to go on.
    messages: list[Json]
    calls: list[ToolCall] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)
    cost: float | None = None  # As the server reports it.
    cut_off: bool = False
    refused: bool = False
    paused: bool = False  # The provider's own tool needs another request to finish.


class Dialect(Protocol):
    path: str
    # The request's field that bounds the length of the answer.
    length_field: str

    def write(self, system: str, messages: list[Json], tools: Sequence[Tool], search: bool) -> Json: ...

    def read(self, body: Json) -> Step:
        """Raises LookupError, TypeError or AttributeError for a body of another shape."""

    def answers(self, answered: Sequence[tuple[ToolCall, str]]) -> list[Json]: ...


def known(**figures: object) -> dict[str, int]:
    return {name: found for name, figure in figures.items() if (found := count(figure)) is not None}


def describe(tool: Tool, schema_field: str = "parameters") -> Json:
    return {"name": tool.name, "description": tool.description, schema_field: dict(tool.parameters)}


def text_of(parts: Sequence[Mapping[str, Any]], kind: str = "text") -> str:
    return "".join(part["text"] for part in parts if part["type"] == kind)


def with_sources(text: str, citations: Sequence[Mapping[str, Any]]) -> str:
    """A reply that rests on a web search names its pages, unless the model has linked them itself."""
    urls = dict.fromkeys(c["url"] for c in citations if c.get("url") and c["url"] not in text)
    return "\n".join([text, "", "Sources:", *(f"- {url}" for url in urls)]) if urls else text

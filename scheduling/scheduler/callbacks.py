"""Users' functions, as the `callback` agent calls them."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, update_wrapper
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

from asgiref.sync import sync_to_async
from django.db import Error, connections

from sessions_app.agents.functions import registry
from sessions_app.agents.protocol import AgentError, Fault, Turn
from sessions_app.errors import Invalid

if TYPE_CHECKING:
    from .payloads import Codec

Payload = TypeVar("Payload")
Returned_co = TypeVar("Returned_co", covariant=True)

# For each name, the file and the function that took it.
_origins: dict[str, tuple[str, str]] = {}


@dataclass(frozen=True, slots=True)
class RunInfo:
    id: str  # The same on every attempt, so it serves as an idempotency key.
    schedule: str
    number: int
    attempt: int
    due_at: datetime
    late: bool


class Callback(Generic[Payload, Returned_co]):
    """A registered function. It can still be called as before."""

    def __init__(self, function: Callable[[Payload, RunInfo], Returned_co]) -> None:
        self.name = function.__name__
        self.function = function
        update_wrapper(self, function, updated=())

    def __call__(self, payload: Payload, run: RunInfo) -> Returned_co:
        return self.function(payload, run)

    def register(self) -> None:
        if not self.name.isidentifier():
            raise TypeError("A callback is found again by its name, so it can't be a lambda.")
        try:
            inspect.signature(self.function).bind("payload", "run")
        except TypeError:
            raise TypeError(f"The callback {self.name} must take a payload and a RunInfo.") from None
        origin = (inspect.getabsfile(inspect.unwrap(self.function)), self.function.__qualname__)
        if self.name in registry and _origins.get(self.name, origin) != origin:
            raise ValueError(f"{_origins[self.name][0]} already has a callback {self.name}. Rename one.")
        _origins[self.name] = origin
        registry[self.name] = self._await if inspect.iscoroutinefunction(self.function) else self._run

    def dump(self, payload: object) -> Any:
        try:
            return self._codec.dump(payload)
        except ValueError as error:
            raise Invalid.field("payload", f"It doesn't fit {self.name}. {error}") from None

    @cached_property
    def _codec(self) -> "Codec":
        from .payloads import Codec  # By now, the names in the function's annotations are defined.

        return Codec(self.function)

    def _run(self, turn: Turn) -> object:
        try:
            return self._start(turn)
        finally:
            # Each of the callbacks' threads would otherwise keep a connection for good.
            connections.close_all()

    async def _await(self, turn: Turn) -> object:
        try:
            return await cast("Awaitable[object]", self._start(turn))
        except Error:
            # The async ORM has one thread, whose broken connection would fail every later attempt too.
            await sync_to_async(connections.close_all)()
            raise

    def _start(self, turn: Turn) -> object:
        try:
            payload = self._codec.load(turn.inputs)
        except ValueError as error:
            message = f"The stored payload no longer fits the callback “{self.name}”. {error}"
            raise AgentError(message, Fault.MISCONFIGURED) from None
        run = RunInfo(turn.id, turn.schedule or "", turn.run, turn.setbacks + 1, turn.due_at, turn.late)
        return self.function(payload, run)

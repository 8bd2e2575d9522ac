"""The Python functions that a prompt may name. The `Scheduler` registers them."""

from collections.abc import Awaitable, Callable

from .protocol import Turn

Function = Callable[[Turn], Awaitable[object] | object]

registry: dict[str, Function] = {}

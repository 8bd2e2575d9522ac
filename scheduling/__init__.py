"""When a prompt runs, and what came of it. Settings import this package, so its names load on first use."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .scheduler import Callback, Refusal, RunInfo, ScheduleInfo, Scheduler

__all__ = ["Callback", "Refusal", "RunInfo", "ScheduleInfo", "Scheduler"]

if not TYPE_CHECKING:  # Or a type checker would accept any name.

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(".scheduler", __name__), name)

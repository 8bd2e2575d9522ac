"""The Scheduler. It loads Django, and reaches the database, only when a schedule is made or read."""

import asyncio
import builtins
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from django.apps import apps
from django.db import connections

from .callbacks import Callback, Payload, RunInfo
from .records import Kind, Retry, ScheduleInfo, Status

if TYPE_CHECKING:
    from .store import Store

T = TypeVar("T")

_loading = threading.Lock()


class _Later(Generic[T]):
    """A hint for mypy, with no instances. An argument whose type names a Callable is checked last,
    so the payload's type is taken from the callback, and a dict literal is checked against it."""


class Scheduler:
    """One user's schedules of Python functions. What is refused raises `Refusal`, with the cause."""

    def __init__(self, owner: str = "admin") -> None:
        self.owner = owner

    def callback(self, function: Callable[[Payload, RunInfo], T]) -> Callback[Payload, T]:
        """Register a `def` or an `async def` under its name. What it returns is the run's result."""
        callback = Callback(function)
        callback.register()
        return callback

    def set(
        self,
        when: float | timedelta | datetime | str,
        callback: Callback[Payload, object],
        payload: Payload | _Later[Callable[[Payload], None]],
        *,
        name: str | None = None,
        retry: Retry | None = None,
    ) -> ScheduleInfo:
        """Run once after a delay in seconds or at a datetime, or as a cron line or a phrase says."""
        if isinstance(when, datetime):
            return self._create({"at": when.isoformat()}, callback, payload, name, retry)
        timing = when if isinstance(when, str) else {"in": _seconds(when)}
        return self._create(timing, callback, payload, name, retry)

    def every(
        self,
        interval: float | timedelta | str,
        callback: Callback[Payload, object],
        payload: Payload | _Later[Callable[[Payload], None]],
        *,
        name: str | None = None,
        retry: Retry | None = None,
    ) -> ScheduleInfo:
        """Repeat. The same call again, as at each start of a program, gives the same schedule."""
        return self._create({"every": _seconds(interval)}, callback, payload, name, retry)

    def get(self, name: str) -> ScheduleInfo | None:
        return self._with_store(lambda store: store.get(name))

    def list(
        self,
        *,
        kind: Kind | None = None,
        status: Status | None = None,
        due_after: datetime | None = None,
        due_before: datetime | None = None,
    ) -> builtins.list[ScheduleInfo]:
        """Soonest first. Without `status`, those that are live."""
        return self._with_store(lambda store: store.find(kind, status, due_after, due_before))

    def cancel(self, name: str) -> bool:
        """End a schedule and keep its history. False if no live one has that name."""
        return self._with_store(lambda store: store.cancel(name))

    def delete(self, name: str) -> bool:
        """Remove a schedule with its history, which frees its name. False if none has that name."""
        return self._with_store(lambda store: store.delete(name))

    def _create(
        self, when: object, callback: Callback[Any, object], payload: object, name: str | None, retry: object
    ) -> ScheduleInfo:
        if not isinstance(callback, Callback):
            raise TypeError(f"{callback!r} is not registered. Put @scheduler.callback above its definition.")
        fields = {"when": when, "prompt": callback.name, "inputs": callback.dump(payload), "retry": retry}
        if name is not None:
            fields["name"] = name
        return self._with_store(lambda store: store.create(fields))

    def _with_store(self, work: Callable[["Store"], T]) -> T:
        with _loading:
            if not apps.ready:
                from config.startup import load_django

                load_django()
        from .store import Store

        if not _is_on_event_loop():
            return work(Store(self.owner))
        # Django refuses to query from a thread that runs a loop, such as an async callback's or a notebook's.
        with ThreadPoolExecutor(1) as thread:
            outcome = thread.submit(lambda: work(Store(self.owner)))
            thread.submit(connections.close_all)
        return outcome.result()


def _seconds(duration: float | timedelta | str) -> float | str:
    return duration.total_seconds() if isinstance(duration, timedelta) else duration


def _is_on_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True

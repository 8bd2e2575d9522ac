"""The event loop on which a worker holds all its calls to agents."""

import asyncio
import threading
from collections.abc import Callable, Sequence

import uvloop

from scheduling.transitions.outcome import Ending, Outcome
from sessions_app.agents.protocol import Fault

from .adapters import Adapters
from .turn import Call, attempt


class Calls:
    """Its methods may be called from any thread. `on_outcome` is called on the loop's, once for each call."""

    def __init__(self, on_outcome: Callable[[Outcome], None]) -> None:
        self.on_outcome = on_outcome
        self.adapters = Adapters()
        self.tasks: dict[int, asyncio.Task[Outcome]] = {}
        self.stopped: dict[int, tuple[Ending, str]] = {}
        self.loop = uvloop.new_event_loop()
        threading.Thread(target=self.loop.run_forever, name="calls", daemon=True).start()

    def start(self, calls: Sequence[Call]) -> None:
        self.loop.call_soon_threadsafe(self._start, calls)

    def stop(self, run_ids: Sequence[int], ending: Ending, reason: str = "") -> None:
        self.loop.call_soon_threadsafe(self._stop, run_ids, ending, reason)

    def close(self) -> None:
        closing = asyncio.run_coroutine_threadsafe(self.adapters.close(), self.loop)
        closing.result(timeout=5)
        self.loop.call_soon_threadsafe(self.loop.stop)

    def _start(self, calls: Sequence[Call]) -> None:
        for call in calls:
            task = self.tasks[call.run.pk] = self.loop.create_task(attempt(call, self.adapters))
            task.add_done_callback(lambda task, call=call: self._done(call, task))  # type: ignore[misc]

    def _stop(self, run_ids: Sequence[int], ending: Ending, reason: str) -> None:
        for pk in run_ids:
            # Only once: a second cancellation would cut short the agent's own clean-up.
            if pk in self.tasks and pk not in self.stopped:
                self.stopped[pk] = (ending, reason)
                self.tasks[pk].cancel()

    def _done(self, call: Call, task: asyncio.Task[Outcome]) -> None:
        del self.tasks[call.run.pk]
        ending, reason = self.stopped.pop(call.run.pk, (Ending.LOST, "The call was cancelled from within."))
        if task.cancelled():
            self.on_outcome(Outcome(call.run, ending, reason))
        elif error := task.exception():
            self.on_outcome(Outcome(call.run, Fault.UNKNOWN, f"The call broke off: {type(error).__name__}."))
        else:
            self.on_outcome(task.result())

"""Threads for users' synchronous functions, which may never return.

The loop's own executor won't do: abandoned calls would fill it, starve DNS and hold up the exit.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue


class DaemonThreads:
    """Runs functions on up to `most` threads, started as needed. Further calls wait their turn."""

    def __init__(self, most: int) -> None:
        self._jobs: SimpleQueue[tuple[Future[object], Callable[[], object]]] = SimpleQueue()
        self._idle = threading.Semaphore(0)
        self._unstarted = threading.Semaphore(most)

    def submit(self, function: Callable[[], object]) -> Future[object]:
        future: Future[object] = Future()
        self._jobs.put((future, function))
        if not self._idle.acquire(blocking=False) and self._unstarted.acquire(blocking=False):
            threading.Thread(target=self._work, name="callback", daemon=True).start()
        return future

    def _work(self) -> None:
        while True:
            self._run(*self._jobs.get())
            self._idle.release()

    @staticmethod
    def _run(future: Future[object], function: Callable[[], object]) -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function())
            except BaseException as error:
                future.set_exception(error)

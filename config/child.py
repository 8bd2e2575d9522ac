"""The second process of `meanwhile serve`: a worker with beat, so that no page holds up a firing.

Its standard input ties it to its parent. A byte says that the database is ready; the end, which also comes
when the parent is killed, says to stop.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

from django.conf import settings

from config.startup import load_callbacks, move_in, plain_errors

# What a worker needs, after the grace period, to release its runs.
RELEASE_SECONDS = 15


def longest_stop() -> int:
    return settings.MEANWHILE_GRACE_SECONDS + RELEASE_SECONDS


class Child:
    """The parent's side. It starts the process at once, to load while the parent migrates."""

    def __init__(self) -> None:
        theirs, ours = os.pipe()
        self.tie = os.fdopen(ours, "wb", buffering=0)
        self.process = subprocess.Popen([sys.executable, "-P", "-m", __name__], stdin=theirs)
        os.close(theirs)

    def begin(self) -> None:
        with suppress(BrokenPipeError):  # The web server notices, and reports it.
            self.tie.write(b"\n")

    def has_ended(self) -> bool:
        return self.process.poll() is not None

    def stop(self) -> None:
        self.tie.close()

    def close(self) -> None:
        self.stop()
        try:
            self.process.wait(longest_stop())
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()


def follow_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)
    if not settings.REDIS_URL:
        rouse_consumer()
    time.sleep(longest_stop())
    os._exit(1)


def rouse_consumer() -> None:
    """On the in-process broker Celery sees that it must stop only after two messages, or four seconds."""
    from scheduling.engine.tasks import deliver

    for _ in range(5):
        time.sleep(0.02)
        deliver.delay()


def main() -> int:
    move_in()
    from scheduling.engine.roles import run_worker

    if not os.read(sys.stdin.fileno(), 1):
        return 0
    threading.Thread(target=follow_parent, name="Parent", daemon=True).start()
    load_callbacks()
    return run_worker([settings.CELERY_TASK_DEFAULT_QUEUE], with_beat=True)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt), plain_errors():
        sys.exit(main())

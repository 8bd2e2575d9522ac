"""The second process of `meanwhile serve`: a worker with beat, so that no page holds up a firing.

The parent controls it through its standard input. One byte means that the database is ready. End of file
means stop, and also arrives if the parent is killed.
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
    """The parent's handle on the process, which starts at once so that it loads while the parent migrates."""

    def __init__(self) -> None:
        theirs, ours = os.pipe()
        self.pipe = os.fdopen(ours, "wb", buffering=0)
        self.process = subprocess.Popen([sys.executable, "-P", "-m", __name__], stdin=theirs)
        os.close(theirs)

    def begin(self) -> None:
        with suppress(BrokenPipeError):  # The child has ended, which the web server reports.
            self.pipe.write(b"\n")

    def has_ended(self) -> bool:
        return self.process.poll() is not None

    def stop(self) -> None:
        self.pipe.close()

    def close(self) -> None:
        self.stop()
        try:
            self.process.wait(longest_stop())
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()


def stop_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)
    if not settings.REDIS_URL:
        wake_consumer()
    time.sleep(longest_stop())
    os._exit(1)


def wake_consumer() -> None:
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
    threading.Thread(target=stop_with_parent, name="Parent", daemon=True).start()
    load_callbacks()
    return run_worker([settings.CELERY_TASK_DEFAULT_QUEUE], with_beat=True)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt), plain_errors():
        sys.exit(main())

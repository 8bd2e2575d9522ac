"""One contender doing one Work, once."""

import math
import tempfile
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace

import psutil

from tests.benchmarks.contenders import OURS, PEERS
from tests.benchmarks.receiver import receiving

# Time to sit loaded and idle before the first slot, so that no start-up is timed.
SETTLE = 3
PATIENCE = 120
# How long each contender last needed to get ready, by the size of the work.
lead_times = {}


@dataclass
class Measured:
    seconds: float  # From the first due time until every reply was stored.
    p99: float  # Of lateness at the agent. A call that never came counts as late as it had become.
    neighbour: float | None
    most_open: int
    worker_mib: float


def trial(contender, work, window=None):
    """With `window`, watch only what falls due in that many seconds."""
    key = (contender, work.count, work.chat)
    while True:
        began = time.time()
        start = math.ceil(began + lead_times.get(key, 6 + work.count / 3000) + SETTLE)
        # Five-field cron lines fire on the minute. The other peers take a field for seconds.
        if work.cron and (contender in OURS or contender == "django-celery-beat"):
            start += -start % 60
        with ExitStack() as stack:
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            receiver = stack.enter_context(receiving(folder))
            timed = replace(work, start=start, receiver=receiver.url)
            running = stack.enter_context((OURS | PEERS)[contender](timed, folder))
            lead_times[key] = (time.time() - began) * 1.15 + 1
            if time.time() + SETTLE / 2 < start:
                return watch(timed, running, receiver, window)


def watch(work, running, receiver, window):
    expected = window * work.rate if window else work.count + work.neighbour
    deadline = work.start + (window * 1.5 if window else PATIENCE)
    tree = [member for process in running.processes for member in process.tree()]
    time.sleep(work.start - time.time())
    memory = 0
    while (stored := running.stored()) < expected and time.time() < deadline:
        if work.delay:
            with suppress(psutil.Error):
                memory = max(memory, *(member.memory_info().rss for member in tree))
        # Rarely while it is far from done, so that looking takes no CPU from the contender.
        time.sleep(0.01 if stored > 0.7 * expected and not window else 0.05 if stored < 3000 else 0.2)
    ended = time.time()
    assert window or stored == expected, f"{stored} of {expected} replies were stored."

    seen = receiver.get("/")
    lateness = seen["lateness"][:expected]
    lateness += [ended - work.due(index).timestamp() for index in range(len(lateness), expected)]
    assert min(lateness) >= 0, "A call came early."
    p99 = sorted(lateness)[math.ceil(0.99 * expected) - 1]
    return Measured(ended - work.start, p99, seen["neighbour"], seen["most_open"], memory / 2**20)

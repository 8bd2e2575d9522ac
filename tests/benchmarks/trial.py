"""One contender doing one Work, once."""

import math
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

import psutil

from tests.benchmarks.contenders import OURS, PEERS
from tests.benchmarks.receiver import receiving
from tests.support.processes import PATIENCE

# Time to sit loaded and idle before the first slot, so that no start-up is timed.
SETTLE = 3
WINDOW_SECONDS = 20
# How long each contender last needed to get ready, by the size of the work.
lead_times = {}


@dataclass
class Measured:
    seconds: float  # From the first due time until every reply was stored.
    p99: float  # Of lateness at the agent. A call that never came counts as late as it had become.
    neighbour: float | None
    most_open: int
    worker_mib: float


def trial(contender, work, windows=0):
    """A list of one Measured or, for work that falls due at a rate, of one for each of some windows."""
    key = (contender, work.count, work.chat)
    while True:
        began = time.time()
        start = math.ceil(began + lead_times.get(key, guess_lead(contender, work)) + SETTLE)
        # Five-field cron lines fire on the minute. The other peers take a field for seconds.
        if work.cron and (contender in OURS or contender == "django-celery-beat"):
            start += -start % 60
        with loaded(contender, replace(work, start=start)) as (timed, running, receiver):
            lead_times[key] = (time.time() - began) * 1.15 + 1
            if time.time() + SETTLE / 2 < start:
                return watch(timed, running, receiver, windows)


@contextmanager
def loaded(contender, work):
    """The work with its receiver's address, the contender running with it, and the receiver."""
    with tempfile.TemporaryDirectory() as folder, receiving(folder) as receiver:
        work = replace(work, receiver=receiver.url)
        with (OURS | PEERS)[contender](work, folder) as running:
            yield work, running, receiver


def guess_lead(contender, work):
    """A guess that is too short costs only a second try."""
    seconds_a_schedule = {"DBOS": 0.0023, "django-celery-beat": 0.0005}.get(contender, 0.0003)
    return 5 + work.count * (0.0002 if contender in OURS else seconds_a_schedule) + 4 * work.chat


def watch(work, running, receiver, windows=0):
    size = WINDOW_SECONDS * work.rate if windows else work.count + work.neighbour
    expected = size * (windows or 1)
    tree = [member for process in running.processes for member in process.tree()]
    time.sleep(max(work.start - time.time(), 0))
    deadline = time.time() + (windows * WINDOW_SECONDS + 5 if windows else PATIENCE)
    memory = 0
    while (stored := running.stored()) < expected and time.time() < deadline:
        if work.delay:
            with suppress(psutil.Error):
                memory = max(memory, *(member.memory_info().rss for member in tree))
        # Rarely while it is far from done, so that looking takes no CPU from the contender.
        time.sleep(0.01 if stored > 0.7 * expected and not windows else 0.05 if stored < 3000 else 0.2)
    ended = time.time()
    assert windows or stored == expected, f"{stored} of {expected} replies were stored."

    seen = receiver.get("/")
    lateness = seen["lateness"][:expected]
    lateness += [ended - work.due(index).timestamp() for index in range(len(lateness), expected)]
    assert min(lateness) >= 0, "A call came early."
    p99s = [sorted(lateness[at : at + size])[math.ceil(0.99 * size) - 1] for at in range(0, expected, size)]
    return [
        Measured(ended - work.start, p99, seen["neighbour"], seen["most_open"], memory / 2**20)
        for p99 in p99s
    ]

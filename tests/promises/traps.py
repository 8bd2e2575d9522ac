"""Loaded into every process of a Rig, so that a test can stop one at a named step. They talk by files."""

import os
import time
from pathlib import Path

from scheduling.actions.schedules import edit
from scheduling.engine import beat, claim, record, recover, tick, worker
from scheduling.models import Process
from scheduling.transitions import schedule_status

FOLDER = Path(os.environ["TRAPS"])


def pause_at(step):
    """If the test armed this step, say which process reached it first, and wait to be let go."""
    sprung = FOLDER / f"{step}.{os.getpid()}"
    try:
        (FOLDER / step).rename(sprung)
    except FileNotFoundError:
        return
    while sprung.exists():
        time.sleep(0.01)


def around(module, name, *, before=None, after=None):
    """Make steps of a function's start and end, for the calls that are given something to work on."""
    original = getattr(module, name)

    def trapped(*arguments):
        busy = arguments[0] != []
        if before and busy:
            pause_at(before)
        answer = original(*arguments)
        if after and busy:
            pause_at(after)
        return answer

    setattr(module, name, trapped)


def tick_on_demand(self, tick=beat.Beat.tick):
    """Spare the test the 15 s: give up on the processes that it names, or on all after a shorter time."""
    shorter = FOLDER / "dead_after"
    recover.DEAD_AFTER = float(shorter.read_text() or DEAD_AFTER) if shorter.exists() else DEAD_AFTER
    for order in FOLDER.glob("dead-*"):
        for process in Process.objects.filter(pk=order.name.removeprefix("dead-")):
            recover.bury(process.pk, process.pulse)
    return tick(self)


DEAD_AFTER = recover.DEAD_AFTER
beat.Beat.tick = tick_on_demand
# Those that end in -ing are inside a transaction; the others are between two.
around(tick, "fire", after="firing")
around(tick, "fire_due", after="fired")
around(claim, "begin", after="claiming")
around(worker, "prepare", before="claimed")
around(worker, "record", before="answered", after="stored")
around(record, "settle", after="storing")
around(schedule_status, "withdraw", after="changing")
around(edit, "_record", after="changing")

"""Loaded into every process of a Rig, so that a test can stop one at a checkpoint. They talk by files."""

import os
import time
from pathlib import Path

from scheduling import checkpoints
from scheduling.engine import recover
from scheduling.models import Process

FOLDER = Path(os.environ["TRAPS"])


def pause_at(checkpoint):
    """If the test armed this checkpoint, say which process reached it first, and wait to be let go."""
    sprung = FOLDER / f"{checkpoint}.{os.getpid()}"
    try:
        (FOLDER / checkpoint).rename(sprung)
    except FileNotFoundError:
        return
    while sprung.exists():
        time.sleep(0.01)


def give_up_on_demand(checkpoint):
    """Spare the test the 15 s: give up on the processes that it names."""
    if checkpoint != checkpoints.Checkpoint.TICK:
        return
    for order in FOLDER.glob("dead-*"):
        for process in Process.objects.filter(pk=order.name.removeprefix("dead-")):
            recover.bury(process.pk, process.pulse)


checkpoints.listeners += [pause_at, give_up_on_demand]

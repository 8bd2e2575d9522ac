"""Make restored rows fit to run, given that the old server may have gone on working after the backup."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar

from django.db.models import F, Q, QuerySet

from scheduling.engine import batches
from scheduling.engine.record import record
from scheduling.models import Process, Run, Schedule
from scheduling.transitions import restored
from scheduling.transitions.outcome import Ending, Outcome
from sessions_app.agents.registry import kinds_with

Row = TypeVar("Row", Run, Schedule)

IN_FLIGHT = "It was running when the backup was taken."
# Slots use one run number a second at most. These are for the runs that people asked for besides.
SPARE_NUMBERS = 1000


@dataclass(frozen=True)
class Resumed:
    in_flight: int = 0
    maybe_sent: int = 0
    missed_slots: int = 0


def resume(made_at: datetime, now: datetime, *, catch_up: bool) -> Resumed:
    if catch_up:
        return Resumed(_recover(now))
    maybe_sent = _interrupt_waiting(now)
    resumed = Resumed(_recover(now), maybe_sent, _miss_slots(now))
    # A message id is made from the run number, and an agent that has seen one would ignore a new prompt.
    skipped = max(int((now - made_at).total_seconds()), 0) + SPARE_NUMBERS
    Schedule.objects.update(last_number=F("last_number") + skipped)
    return resumed


def _recover(now: datetime) -> int:
    """As after a crash, except that a chat agent may have started a tool since."""
    count = Run.objects.running().update(tool_started=True)
    for worker in Process.objects.values_list("pk", flat=True):
        for runs in _in_batches(Run.objects.filter(worker=worker)):
            record([Outcome(run, Ending.LOST, IN_FLIGHT, at=now) for run in runs], worker)
    Process.objects.all().delete()
    return count


def _interrupt_waiting(now: datetime) -> int:
    """Those go on whose agents can safely be sent a message id twice."""
    safe = Q(agent__idempotent=True) | Q(agent__kind__in=kinds_with("ignores_repeats"))
    return sum(restored.interrupt(runs, now) for runs in _in_batches(Run.objects.in_line().exclude(safe)))


def _miss_slots(now: datetime) -> int:
    due = Schedule.objects.filter(next_run_at__lte=now)
    return sum(restored.miss_slots(schedules, now) for schedules in _in_batches(due))


def _in_batches(rows: QuerySet[Any, Row]) -> Iterator[list[Row]]:
    last = 0
    while batch := list(rows.filter(pk__gt=last).order_by("pk")[: batches.SIZE]):
        last = batch[-1].pk
        yield batch

"""Make restored rows fit to run, given that the old server may have gone on working after the backup."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar

from django.db.models import F, Q, QuerySet

from scheduling.engine import batches
from scheduling.engine.record import record
from scheduling.models import Process, Run, Schedule, bulk
from scheduling.timing import TimingError
from scheduling.transitions import standing, states
from scheduling.transitions.ledger import Gap, Ledger
from scheduling.transitions.outcome import Ending, Outcome
from scheduling.transitions.report import report, result_of
from sessions_app.models import Agent

Row = TypeVar("Row", Run, Schedule)

UNKNOWN_SLOTS = Gap(
    Run.Status.MISSED, "It fell due between a backup and its restore, and may have run on the old server."
)
IN_FLIGHT = "It was running when the backup was taken."
MAYBE_SENT = (
    "It was waiting when the backup was taken. The old server may have run it, so it was not repeated."
)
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
    safe = Q(agent__idempotent=True) | Q(agent__kind=Agent.Kind.OPENCODE)
    count = 0
    for runs in _in_batches(Run.objects.waiting().exclude(safe)):
        for run in runs:
            states.finish(run, Run.Status.INTERRUPTED, MAYBE_SENT, now)
        bulk.update(runs, states.COLUMNS)
        schedules = Schedule.objects.in_bulk({run.schedule_id for run in runs})
        report([result_of(run) for run in runs if run.schedule_id], schedules)
        standing.complete_spent(schedules.values())
        count += len(runs)
    return count


def _miss_slots(now: datetime) -> int:
    count = 0
    for schedules in _in_batches(Schedule.objects.filter(next_run_at__lte=now)):
        book = Ledger(schedules, now, with_gaps=[])
        for schedule in schedules:
            first, offset = schedule.next_run_at or now, schedule.offset
            # Beat pauses one that can't be evaluated, and says why.
            with suppress(TimingError):
                due = schedule.timing.due(first - offset, now - offset)
                book.pass_over(schedule, UNKNOWN_SLOTS, first, due.latest + offset, due.missed + 1)
                schedule.last_slot, schedule.next_run_at = due.latest, due.next and due.next + offset
                count += due.missed + 1
        book.save()
        standing.complete_spent(schedules)
    return count


def _in_batches(rows: QuerySet[Any, Row]) -> Iterator[list[Row]]:
    last = 0
    while batch := list(rows.filter(pk__gt=last).order_by("pk")[: batches.SIZE]):
        last = batch[-1].pk
        yield batch

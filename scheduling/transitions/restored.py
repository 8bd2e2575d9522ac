"""What a restored backup holds as still to do, although the old server may have done it since."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from scheduling.models import Run, Schedule, bulk
from scheduling.timing import TimingError

from . import schedule_status, states
from .report import report, result_of
from .slots import Gap, Ledger

UNKNOWN_SLOTS = Gap(
    Run.Status.MISSED, "It fell due between a backup and its restore, and may have run on the old server."
)
MAYBE_SENT = (
    "It was waiting when the backup was taken. The old server may have run it, so it was not repeated."
)


def interrupt(runs: Sequence[Run], now: datetime) -> int:
    """End waiting runs, and return how many they were."""
    for run in runs:
        states.finish(run, Run.Status.INTERRUPTED, MAYBE_SENT, now)
    bulk.update(runs, states.COLUMNS)
    schedules = Schedule.objects.in_bulk({run.schedule_id for run in runs})
    report([result_of(run) for run in runs if run.schedule_id], schedules)
    schedule_status.complete_spent(schedules.values())
    return len(runs)


def miss_slots(schedules: Sequence[Schedule], now: datetime) -> int:
    """Count every slot that is due as missed, with no catch-up, and return how many they were."""
    book = Ledger(schedules, now, with_gaps=[])
    count = 0
    for schedule in schedules:
        first, offset = schedule.next_run_at or now, schedule.offset
        # Beat pauses one that can't be evaluated, and says why.
        with suppress(TimingError):
            due = schedule.timing.due(first - offset, now - offset)
            book.pass_over(schedule, UNKNOWN_SLOTS, first, due.latest + offset, due.missed + 1)
            schedule.last_slot, schedule.next_run_at = due.latest, due.next and due.next + offset
            count += due.missed + 1
    book.save()
    schedule_status.complete_spent(schedules)
    return count

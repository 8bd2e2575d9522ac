"""What a restored backup holds as still to do, although the old server may have done it since."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from scheduling.models import Reason, Run, Schedule, bulk
from scheduling.models.revision import load_definitions
from scheduling.timing import TimingError

from . import results, schedule_status, slots, states

UNKNOWN_SLOTS = slots.Gap(Run.Status.MISSED, Reason.DUE_BEFORE_RESTORE)


def interrupt(runs: Sequence[Run], now: datetime) -> int:
    """End waiting runs, and return how many they were."""
    for run in runs:
        states.end(run, Run.Status.INTERRUPTED, now, Reason.QUEUED_BEFORE_RESTORE)
    bulk.update(runs, states.COLUMNS)
    schedules = Schedule.objects.select_related("revision").in_bulk({run.schedule_id for run in runs})
    results.add([results.of(run) for run in runs if run.schedule_id], schedules)
    schedule_status.complete_spent(schedules.values())
    return len(runs)


def miss_slots(schedules: Sequence[Schedule], now: datetime) -> int:
    """Count every slot that is due as missed, with no catch-up, and return how many they were."""
    load_definitions(schedules)
    batch = slots.Batch(schedules, now, with_gaps=[])
    count = 0
    for schedule in schedules:
        first, offset = schedule.next_run_at or now, schedule.offset
        # Beat pauses one that can't be evaluated, and says why.
        with suppress(TimingError):
            due = schedule.definition.timing.due(first - offset, now - offset)
            batch.pass_over(schedule, UNKNOWN_SLOTS, first, due.latest + offset, due.missed + 1)
            schedule.last_slot, schedule.next_run_at = due.latest, due.next and due.next + offset
            count += due.missed + 1
    batch.save()
    schedule_status.complete_spent(schedules)
    return count

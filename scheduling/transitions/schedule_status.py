"""A schedule's status, and what a change of it does to the schedule's runs. Schedules come locked."""

from collections.abc import Iterable
from datetime import datetime

from django.db.models import QuerySet

from scheduling.models import Event, Run, Schedule, bulk
from scheduling.signals import Happening, emit

from . import states
from .report import report, result_of

COLUMNS = ["status", "status_reason", "halted", "next_run_at", "times_used", "last_number"]


def stop(
    schedule: Schedule,
    status: str,
    now: datetime,
    *,
    by: str = Event.SYSTEM,
    reason: str = "",
    kind: str = "",
) -> None:
    """Pause, cancel, expire or hold for approval. Waiting runs are cancelled; a running one may finish."""
    for run in withdraw(schedule.runs.all(), f"Its schedule became {status}.", now):
        states.give_back(schedule, run)
    schedule.status, schedule.status_reason, schedule.next_run_at = status, reason, None
    schedule.halted = status == Schedule.Status.PAUSED and by == Event.SYSTEM
    schedule.save(update_fields=COLUMNS)
    schedule.events.create(kind=kind or status, actor=by, detail=reason)
    if status == Schedule.Status.CANCELLED:
        emit([Happening("cancel", schedule.uid, schedule.name, detail=reason)])


def activate(schedule: Schedule, now: datetime, *, by: str, kind: str) -> None:
    """Make it due at its next slot from now. If its time ran out while it was held, it expires."""
    schedule.status, schedule.status_reason, schedule.halted = Schedule.Status.ACTIVE, "", False
    schedule.failures, schedule.next_run_at = 0, schedule.due_after(now)
    # The slots that passed while it was held are not due, whatever is edited later.
    schedule.last_slot = max(now, schedule.last_slot or now)
    if schedule.next_run_at is None and not schedule.is_used_up:
        expire(schedule, now)
        return
    schedule.save(update_fields=[*COLUMNS, "failures", "last_slot"])
    schedule.events.create(kind=kind, actor=by)
    complete_spent([schedule])


def expire(schedule: Schedule, now: datetime) -> None:
    stop(schedule, Schedule.Status.EXPIRED, now, reason="Its time ran out while it was paused or pending.")


def halt(schedule: Schedule, reason: str, now: datetime) -> None:
    """Pause a schedule that can't be fired, and account for the slot that it was due at."""
    row = states.queue(schedule, Run.Trigger.MANUAL, schedule.next_run_at or now)
    row.slots, row.terms = 1, {name: row.terms[name] for name in ("id", "name", "zone")}
    states.finish(row, Run.Status.MISSED, reason, now)
    row.save()
    stop(schedule, Schedule.Status.PAUSED, now, reason=reason)
    report([result_of(row)], {schedule.pk: schedule})


def withdraw(runs: QuerySet[Run], reason: str, now: datetime) -> list[Run]:
    """Cancel those of the runs that wait, and let those that are running make no further attempt."""
    live = list(runs.filter(finished_at=None).order_by("pk").select_for_update())
    waiting = [run for run in live if run.ready_at]
    for run in live:
        run.last_attempt = True
    for run in waiting:
        states.finish(run, Run.Status.CANCELLED, reason, now)
    bulk.update(live, [*states.COLUMNS, "last_attempt"])
    return waiting


def rearm(schedule: Schedule, now: datetime) -> None:
    """Find the next slot again, after one of `times` was given back."""
    if schedule.status == Schedule.Status.ACTIVE and schedule.next_run_at is None and schedule.times:
        schedule.next_run_at = schedule.due_after(now)


def complete_spent(schedules: Iterable[Schedule]) -> None:
    """Complete those that have no slot left and no run going."""
    spent = {s.pk: s for s in schedules if s.next_run_at is None and s.status == Schedule.Status.ACTIVE}
    if not spent:
        return
    for busy in Run.objects.live().filter(schedule__in=bulk.ids(spent)).values_list("schedule", flat=True):
        spent.pop(busy, None)
    for schedule in spent.values():
        schedule.status = Schedule.Status.COMPLETED
    bulk.update(spent.values(), ["status"])
    bulk.insert([bulk.new(Event, schedule_id=pk, kind=Event.Kind.COMPLETED) for pk in spent])

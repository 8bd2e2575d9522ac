"""Each state of a run, as the columns that must agree. These change the object; callers save in batches."""

from datetime import datetime, timedelta

from scheduling.models import Run, Schedule, bulk
from scheduling.models.run import LATE_AFTER
from scheduling.signals import Happening

COLUMNS = ["status", "reason", "ready_at", "start_by", "finished_at", "worker", "attempt_started_at"]


def next_number(schedule: Schedule) -> int:
    schedule.last_number += 1
    return schedule.last_number


def queue(schedule: Schedule, trigger: str, due_at: datetime) -> Run:
    """A schedule's next run, with its own copy of the prompt."""
    number = next_number(schedule)
    is_slot = trigger == Run.Trigger.SLOT
    return bulk.new(
        Run,
        owner_id=schedule.owner_id,
        schedule_id=schedule.pk,
        session_id=schedule.session_id,
        agent_id=schedule.agent_id,
        number=number,
        trigger=trigger,
        message_id=f"msg_{schedule.uid}_{number}",
        prompt=schedule.prompt,
        terms=schedule.terms(),
        slots=int(is_slot),
        due_at=due_at,
        ready_at=due_at,
        start_by=start_by(schedule, due_at) if is_slot else None,
    )


def start_by(schedule: Schedule, due_at: datetime) -> datetime | None:
    seconds = schedule.max_lateness_seconds
    return due_at + timedelta(seconds=seconds) if seconds else None


def start(run: Run, worker_id: int, now: datetime) -> None:
    if run.started_at is None:
        run.started_at = now
        run.late = run.late or now - run.due_at >= LATE_AFTER
    run.status, run.reason = Run.Status.RUNNING, ""
    run.worker_id, run.attempt_started_at = worker_id, now
    run.ready_at = run.start_by = None


def retry(run: Run, reason: str, at: datetime) -> None:
    run.status, run.reason, run.ready_at = Run.Status.RETRYING, reason, at
    run.worker_id = run.attempt_started_at = None


def finish(run: Run, status: str, reason: str, now: datetime) -> None:
    run.status, run.reason, run.finished_at = status, reason, now
    run.worker_id = run.attempt_started_at = run.ready_at = run.start_by = None


def give_back(schedule: Schedule, run: Run) -> None:
    """A slot that never started doesn't use up `times`."""
    if run.trigger == Run.Trigger.SLOT and run.started_at is None and run.due_at > schedule.timed_at:
        schedule.times_used = max(schedule.times_used - 1, 0)


def happening(kind: str, run: Run) -> Happening:
    return Happening(kind, run.terms["id"], run.terms["name"], run.pk, run.reason)

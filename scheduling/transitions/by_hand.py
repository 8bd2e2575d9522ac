"""The runs that a person or an agent asks for, or calls off. Schedules come locked."""

from datetime import datetime

from scheduling.models import Run, Schedule
from sessions_app.models import Session

from . import schedule_status, states
from .begin import prompt_of


def run_now(schedule: Schedule, now: datetime, retry_of: Run | None = None) -> Run:
    run = states.queue(schedule, Run.Trigger.RETRY if retry_of else Run.Trigger.MANUAL, now)
    run.retry_of = retry_of
    run.save()
    schedule.save(update_fields=["last_number"])
    return run


def say(
    session: Session,
    message_id: str,
    text: str,
    zone: str,
    now: datetime,
    retry_of: Run | None,
    *,
    by_agent: bool,
) -> Run:
    """A typed message enters its session at once, and waits there for its turn."""
    run = Run.objects.create(
        owner_id=session.owner_id,
        session=session,
        agent_id=session.agent_id,
        trigger=Run.Trigger.MESSAGE,
        retry_of=retry_of,
        message_id=message_id,
        prompt=text,
        terms={"zone": zone},
        attended=not by_agent,
        due_at=now,
        ready_at=now,
    )
    prompt_of(run, now).save()
    return run


def cancel(run: Run, schedule: Schedule | None, by: str, now: datetime) -> None:
    """Cancel a locked run that waits, or ask a running one's worker to stop the call."""
    if run.status == Run.Status.RUNNING:
        run.cancel_requested = True
        run.save(update_fields=["cancel_requested"])
        return
    states.finish(run, Run.Status.CANCELLED, f"Cancelled by {by}.", now)
    run.save(update_fields=states.COLUMNS)
    if schedule:
        schedule_status.complete_spent([schedule])

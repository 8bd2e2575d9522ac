"""The runs that a person or an agent asks for. Schedules come locked."""

from datetime import datetime

from scheduling.models import Run, Schedule
from sessions_app.access import Actor
from sessions_app.models import Session

from . import states
from .start import prompt_of


def extra_run(schedule: Schedule, now: datetime, retry_of: Run | None = None) -> Run:
    run = states.queue(schedule, Run.Trigger.RETRY if retry_of else Run.Trigger.MANUAL, now)
    run.retry_of = retry_of
    run.save()
    schedule.save(update_fields=["last_number"])
    return run


def message(by: Actor, session: Session, key: str, text: str, now: datetime, retry_of: Run | None) -> Run:
    """A typed message enters its session at once, and waits there for its turn."""
    run = Run.objects.create(
        owner_id=session.owner_id,
        session=session,
        agent_id=session.agent_id,
        trigger=Run.Trigger.MESSAGE,
        retry_of=retry_of,
        message_id=key,
        data={"prompt": text, "timezone": by.user.zone},
        # Sending an agent's words again doesn't make them the person's.
        attended=not by.is_agent and (retry_of is None or retry_of.attended),
        due_at=now,
        ready_at=now,
    )
    prompt_of(run, now).save()
    return run

from zoneinfo import ZoneInfo

from django.utils import timezone

from scheduling.engine.attempt import Attempt
from scheduling.engine.journal import RunJournal
from scheduling.models import Run
from sessions_app.agents.protocol import FAILED, NO_REPLY, Fault, Turn


async def send(attempt: Attempt) -> None:
    """Hand the prompt to the agent."""
    assert attempt.agent is not None
    with attempt.adapters.using(attempt.agent) as connection:
        attempt.secrets = connection.secrets
        attempt.reply = await connection.adapter.send(turn_of(attempt))


def turn_of(attempt: Attempt) -> Turn:
    run, session, definition = attempt.run, attempt.session, attempt.run.definition
    turn = Turn(
        id=run.message_id,
        prompt=definition.prompt,
        session=run.session_id or 0,
        run=run.number,
        due_at=run.due_at,
        journal=RunJournal(run),
        schedule=definition.name or None,
        late=run.late,
        inputs=definition.inputs,
        setbacks=run.count_attempts(Fault.TEMPORARY, Fault.LIMIT),
        history=attempt.history,
        tools=attempt.tools,
        model=definition.model or "",
    )
    if session:
        turn.note = _note(run)
        turn.workspace = definition.workspace or session.workspace
        if session.agent_id == run.agent_id:
            turn.briefing, turn.external_id = session.briefing, session.external_id
    return turn


def _note(run: Run) -> str:
    zone = ZoneInfo(run.definition.timezone)
    now = f"The local time is {timezone.now().astimezone(zone):%A %Y-%m-%d %H:%M} ({zone.key})."
    if run.trigger == Run.Trigger.MESSAGE:
        return now
    return (
        f"{now} This is run {run.number} of a scheduled prompt, "
        f"due at {run.due_at.astimezone(zone):%Y-%m-%d %H:%M}"
        f"{' and running late' if run.late else ''}. The user will read your answer later. "
        f"With nothing to report, answer only {NO_REPLY}. If you could not do the task, begin with {FAILED}"
    )

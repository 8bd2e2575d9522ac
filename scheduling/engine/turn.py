"""One attempt: hand the prompt to the agent, and say what came of it."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from zoneinfo import ZoneInfo

from django.utils import timezone

from scheduling.models import Run
from scheduling.timing import format_duration
from scheduling.transitions.outcome import Outcome
from sessions_app import conversation
from sessions_app.agents.protocol import FAILED, NO_REPLY, AgentError, Fault, Tool, Turn
from sessions_app.models import Agent, Session
from sessions_app.sealing import Unreadable
from sessions_app.text import redact, storable

from .adapters import Adapters
from .chat_tools import tools_for
from .journal import RunJournal
from .verdict import judge

logger = logging.getLogger(__name__)

LONGEST_ERROR = 2000
CONVERSING_KINDS = {Agent.Kind.CHAT, *Agent.CODING_KINDS}


@dataclass(slots=True)
class Call:
    """All that an attempt needs, read beforehand, so that the event loop never waits for the database."""

    run: Run
    agent: Agent | None
    session: Session | None = None
    history: Sequence[tuple[str, str]] = ()
    tools: Sequence[Tool] = ()


def prepare(runs: Sequence[Run]) -> list[Call]:
    agents = Agent.objects.in_bulk({run.agent_id for run in runs})
    calls = [Call(run, agents.get(run.agent_id)) for run in runs]
    conversing = {c.run.session_id or 0: c for c in calls if c.agent and c.agent.kind in CONVERSING_KINDS}
    if conversing:
        histories = conversation.histories({pk: call.run.pk for pk, call in conversing.items()})
        for session in Session.objects.filter(pk__in=conversing):
            call = conversing[session.pk]
            call.session, call.history = session, histories.get(session.pk, ())
            if call.agent and call.agent.kind == Agent.Kind.CHAT:
                call.tools = tools_for(call.run)
    return calls


async def attempt(call: Call, adapters: Adapters) -> Outcome:
    """Raises only when it is cancelled."""
    run, secrets = call.run, []
    deadline = asyncio.timeout(run.timeout_seconds)
    try:
        agent = _permitted_agent(call)
        with adapters.using(agent) as connection:
            secrets = connection.secrets
            async with deadline:
                reply = await connection.adapter.send(_turn(call))
        return judge(run, reply, agent.kind)
    except AgentError as error:
        failure = error
    except Unreadable as error:
        failure = AgentError(str(error), Fault.MISCONFIGURED)
    except Exception as error:
        if deadline.expired():
            limit = format_duration(timedelta(seconds=run.timeout_seconds))
            failure = AgentError(f"It timed out after {limit}.", Fault.UNKNOWN)
        else:
            logger.error("Run %s met an unexpected %s.", run.pk, type(error).__name__)
            failure = AgentError(f"The call broke off: {type(error).__name__}: {error}", Fault.UNKNOWN)
    reason = storable(redact(str(failure), secrets))[:LONGEST_ERROR]
    return Outcome(run, failure.fault, reason, usage=failure.usage, retry_after=failure.retry_after)


def _permitted_agent(call: Call) -> Agent:
    """What was allowed when the schedule was made may have been taken back since."""
    agent, model = call.agent, call.run.terms.get("model", "")
    if agent is None:
        raise AgentError("Its agent was deleted.", Fault.MISCONFIGURED)
    if not agent.serves(call.run.owner_id):
        raise AgentError(f"The agent '{agent}' is no longer shared with you.", Fault.MISCONFIGURED)
    if not agent.allows(model):
        raise AgentError(f"The agent '{agent}' no longer allows the model '{model}'.", Fault.MISCONFIGURED)
    return agent


def _turn(call: Call) -> Turn:
    run, session = call.run, call.session
    turn = Turn(
        id=run.message_id,
        prompt=run.prompt,
        session=run.session_id or 0,
        run=run.number,
        due_at=run.due_at,
        journal=RunJournal(run),
        schedule=run.terms.get("name"),
        late=run.late,
        inputs=run.terms.get("inputs"),
        setbacks=run.count_attempts(Fault.TEMPORARY, Fault.LIMIT),
        history=call.history,
        tools=call.tools,
        model=run.terms.get("model", ""),
    )
    if session:
        turn.note = _note(run)
        turn.workspace = run.terms.get("workspace", session.workspace)
        if session.agent_id == run.agent_id:
            turn.briefing, turn.external_id = session.briefing, session.external_id
    return turn


def _note(run: Run) -> str:
    zone = ZoneInfo(run.terms["zone"])
    now = f"The local time is {timezone.now().astimezone(zone):%A %Y-%m-%d %H:%M} ({zone.key})."
    if run.trigger == Run.Trigger.MESSAGE:
        return now
    return (
        f"{now} This is run {run.number} of a scheduled prompt, "
        f"due at {run.due_at.astimezone(zone):%Y-%m-%d %H:%M}"
        f"{' and running late' if run.late else ''}. The user will read your answer later. "
        f"With nothing to report, answer only {NO_REPLY}. If you could not do the task, begin with {FAILED}"
    )

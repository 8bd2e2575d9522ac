"""Where a schedule's prompt goes: its agent and its session."""

from scheduling.models import Schedule
from sessions_app import access
from sessions_app.access import Actor
from sessions_app.errors import Invalid, NotFound
from sessions_app.models import Agent, Session

Mode = Schedule.SessionMode


def choose_session(actor: Actor, schedule: Schedule, asked: str | None) -> None:
    word = (asked or "").lower().replace("-", "_").replace(" ", "_")
    session = None
    if word == "current" and not actor.calling_session:
        raise Invalid.field(
            "session",
            "The calling session isn't known here. Give a session's id, or leave it out for one of its own.",
        )
    if word in {"", "current"}:
        session = actor.calling_session
    elif word != Mode.PER_RUN:
        try:
            session = access.find_session(actor, word)
        except NotFound as error:
            raise Invalid.field("session", f"{error} Give an id, or 'per_run'.") from None
    if actor.session and session is None:
        raise Invalid.field("session", "This token schedules into its own session only.")

    if session is None and not word:
        if schedule.session_mode != Mode.OWN:
            schedule.session, schedule.session_mode = None, Mode.OWN
    elif not (session and schedule.session_mode == Mode.OWN and schedule.session_id == session.pk):
        schedule.session, schedule.session_mode = session, Mode.GIVEN if session else Mode.PER_RUN


def choose_agent(actor: Actor, schedule: Schedule, name: str | None) -> None:
    """The one named, else the session's, else the user's default."""
    given = schedule.session if schedule.session_mode == Mode.GIVEN else None
    name = name or (given.agent.name if given and given.agent else None)
    schedule.agent = access.choose_agent(actor, name) if name else access.default_agent(actor)
    if schedule.agent is None:
        raise Invalid.field(
            "agent", "You have no agent yet. Add one, or name 'reminder' to get the prompt back."
        )


def settle_session(schedule: Schedule) -> None:
    """Give the schedule the session that its mode asks for, and make sure that its agent can work there."""
    session, agent = schedule.session, schedule.agent
    if schedule.session_mode == Mode.PER_RUN or agent is None:
        return
    if session is None:
        title = schedule.title or schedule.name
        schedule.session = Session.objects.create(owner_id=schedule.owner_id, agent=agent, title=title)
        schedule.session_mode = Mode.OWN
    elif session.agent_id == agent.pk:
        return
    elif session.agent_id is None or (schedule.session_mode == Mode.OWN and session.schedules.count() == 1):
        session.agent, session.external_id, session.workspace, session.briefing = agent, "", "", ""
        session.save()
    elif agent.kind in Agent.CODING_KINDS:
        raise Invalid.field(
            "session", f"That session is with '{session.agent}'; '{agent}' needs one of its own."
        )

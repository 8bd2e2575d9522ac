"""Where a schedule's prompt goes: its agent and its session."""

from pathlib import PurePosixPath
from posixpath import join, normpath

from scheduling.definition import PER_RUN
from scheduling.models import Schedule
from sessions_app import access
from sessions_app.access import Actor
from sessions_app.errors import Invalid, NotFound
from sessions_app.models import Agent, Session


def choose_session(actor: Actor, asked: str | None) -> Session | str | None:
    """A session, PER_RUN, or None for one of the schedule's own."""
    word = (asked or "").lower().replace("-", "_").replace(" ", "_")
    chosen: Session | str | None
    if word == "current" and not actor.calling_session:
        raise Invalid.field(
            "session",
            "The calling session isn't known here. Give a session's id, or leave it out for one of its own.",
        )
    if word in {"", "current"}:
        chosen = actor.calling_session
    elif word in {"own", PER_RUN}:
        chosen = PER_RUN if word == PER_RUN else None
    else:
        try:
            chosen = access.find_session(actor, word)
        except NotFound as error:
            raise Invalid.field("session", f"{error} Give an id, or 'per_run'.") from None
    if actor.session and not isinstance(chosen, Session):
        raise Invalid.field("session", "This token schedules into its own session only.")
    return chosen


def choose_agent(actor: Actor, name: str | None, session: Session | None) -> Agent:
    """The one named, else the session's, else the user's default."""
    name = name or (session.agent.name if session and session.agent else None)
    if agent := access.choose_agent(actor, name) if name else access.default_agent(actor):
        return agent
    raise Invalid.field("agent", "You have no agent yet. Add one, or name 'reminder' to get the prompt back.")


def check_workspace(agent: Agent | None, folder: str | None) -> None:
    """By its spelling. The worker, which has the files, also follows links."""
    if not folder:
        return
    if agent is None or not agent.can.works_in_folder or not agent.workspace:
        raise Invalid.field(
            "workspace", "Only a coding agent that has a workspace can be given a folder in it."
        )
    if not PurePosixPath(normpath(join(agent.workspace, folder))).is_relative_to(normpath(agent.workspace)):
        raise Invalid.field("workspace", f"Must be a folder within the workspace of '{agent}'.")


def check_session(schedule: Schedule) -> None:
    session, agent = schedule.session, schedule.agent
    if not (session and agent and agent.can.keeps_history) or session.agent_id == agent.pk:
        return
    if not _follows_agent(schedule, session):
        raise Invalid.field(
            "session", f"That session is with '{session.agent}'; '{agent}' needs one of its own."
        )


def prepare_session(schedule: Schedule) -> None:
    """Open its own session if it has none, or hand that over to its new agent. The schedule is not saved."""
    session, agent = schedule.session, schedule.agent
    if schedule.definition.session == PER_RUN or agent is None:
        return
    if session is None:
        title = schedule.title or schedule.name
        schedule.session = Session.objects.create(owner_id=schedule.owner_id, agent=agent, title=title)
    elif (
        schedule.has_given_session and schedule.status == Schedule.Status.PENDING and not schedule.is_accepted
    ):
        return  # Only an approval may change a session that was there before.
    elif session.agent_id != agent.pk and _follows_agent(schedule, session):
        session.agent, session.external_id, session.workspace, session.briefing = agent, "", "", ""
        session.save()


def _follows_agent(schedule: Schedule, session: Session) -> bool:
    return session.agent_id is None or (not schedule.has_given_session and session.schedules.count() == 1)

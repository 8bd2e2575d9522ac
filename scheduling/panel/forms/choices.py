"""What the dropdowns offer. Each list is bounded, and always holds what is chosen now."""

from collections.abc import Iterable

from scheduling import visible
from sessions_app import access
from sessions_app.access import Actor
from sessions_app.models import Agent

MOST = 200
RECENT_SESSIONS = 20

Choices = list[tuple[str, str]]


def agents_for(actor: Actor) -> list[Agent]:
    return list(access.agents(actor).order_by("name")[:MOST])


def agent_choices(actor: Actor, chosen: str | None = None) -> Choices:
    offered = {agent.name: _label(agent) for agent in agents_for(actor)}
    missing = [(chosen, chosen)] if chosen and chosen not in offered else []
    return [*missing, *offered.items()]


def session_choices(actor: Actor, chosen: object = None) -> Choices:
    mine = access.sessions(actor).only("title")
    sessions = [*mine.filter(pk=access.as_id(chosen)), *mine.order_by("-pk")[:RECENT_SESSIONS]]
    return list({str(session.pk): str(session) for session in sessions}.items())


def channel_choices(actor: Actor, chosen: Iterable[str] = ()) -> Choices:
    names = visible.channels(actor).order_by("name").values_list("name", flat=True)[:MOST]
    return [(name, name) for name in dict.fromkeys([*names, *chosen])]


def _label(agent: Agent) -> str:
    if agent.can.echoes_prompt:
        return f"{agent} (no model: you get the prompt back)"
    return f"{agent} (has no tools)" if agent.can.takes_tools and not agent.has_tools else agent.name

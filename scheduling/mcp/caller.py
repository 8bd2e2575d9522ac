"""Which session a call comes from. The client names it in a hint, which grants no access."""

import re
from dataclasses import replace

from django.db import IntegrityError

from scheduling.actions.sessions import open_session
from scheduling.tools.arguments import Arguments
from sessions_app import access
from sessions_app.access import Actor
from sessions_app.agents.registry import kinds_with
from sessions_app.errors import Conflict, Invalid
from sessions_app.models import Session

SESSION_ID = re.compile(r"ses[A-Za-z0-9_-]{1,190}")


def locate(actor: Actor, hint: object, arguments: Arguments) -> Actor:
    """The actor with its calling session. An unknown one is stored only if a prompt is to go there."""
    if actor.session or not isinstance(hint, str) or not SESSION_ID.fullmatch(hint):
        return actor
    session, given = _bound(hint, actor), arguments.model_dump(exclude_none=True)
    destination = given.get("session", "current" if arguments.creates else "")
    if session is None and destination.strip().lower() == "current":
        session = _bind(hint, actor, given.get("agent"))
    return replace(actor, calling_session=session)


def _bound(external_id: str, actor: Actor) -> Session | None:
    return access.sessions(actor).filter(external_id=external_id, external_id__gt="").first()


def _bind(external_id: str, actor: Actor, agent_name: str | None) -> Session | None:
    """Store the client's session. This takes no lock, because the tool must lock its schedule first."""
    administered = access.agents(actor).filter(kind__in=kinds_with("names_its_session"), owner=actor.user)
    if agent_name:
        administered = administered.filter(name__iexact=agent_name.strip())
    if not (agents := list(administered.order_by("name")[:20])):
        return None
    # Another agent may have it already, because two can reach the same server.
    if Session.objects.filter(external_id=external_id, external_id__gt="").exists():
        return _bound(external_id, actor)
    if len(agents) > 1:
        names = ", ".join(agent.name for agent in agents)
        raise Invalid.field("agent", f"Say which {agents[0].kind} server this session is on: {names}.")
    fields = {"agent": agents[0].name, "external_id": external_id, "title": f"{agents[0].kind} {external_id}"}
    try:
        return open_session(actor, fields)
    except (Conflict, IntegrityError):  # Another call has just bound it.
        return _bound(external_id, actor)

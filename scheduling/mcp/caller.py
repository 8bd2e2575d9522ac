"""Which session a call comes from. opencode's word on that is a hint, and grants nothing."""

import re
from dataclasses import replace

from scheduling.actions.sessions import open_session
from scheduling.tools.arguments import CURRENT, Arguments, Change, Task
from scheduling.transitions.report import lock_owners
from sessions_app import access
from sessions_app.access import Actor
from sessions_app.errors import Invalid
from sessions_app.models import Agent, Session

OPENCODE_ID = re.compile(r"ses[A-Za-z0-9_-]{1,190}")


def locate(actor: Actor, hint: object, arguments: Arguments) -> Actor:
    """The actor, with its calling session where that is known. One is bound only to send a prompt there."""
    if actor.session or not isinstance(hint, str) or not OPENCODE_ID.fullmatch(hint):
        return actor
    session = _bound(hint, actor)
    if session is None and isinstance(arguments, Task) and arguments.session in {None, CURRENT}:
        session = _bind(hint, actor, arguments.agent)
    if session is None and isinstance(arguments, Change) and arguments.session == CURRENT:
        session = _bind(hint, actor, None)
    return replace(actor, calling_session=session)


def _bound(external_id: str, actor: Actor) -> Session | None:
    return access.sessions(actor).filter(external_id=external_id, external_id__gt="").first()


def _bind(external_id: str, actor: Actor, agent_name: str | None) -> Session | None:
    administered = access.agents(actor).filter(kind=Agent.Kind.OPENCODE, owner=actor.user)
    if agent_name:
        administered = administered.filter(name__iexact=agent_name.strip())
    if not (names := list(administered.order_by("name").values_list("name", flat=True)[:20])):
        return None
    lock_owners([actor.user.pk])
    # Under any agent, since two may reach the same server.
    if Session.objects.filter(external_id=external_id, external_id__gt="").exists():
        return _bound(external_id, actor)
    if len(names) > 1:
        raise Invalid.field("agent", f"Say which opencode server this session is on: {', '.join(names)}.")
    return open_session(
        actor, {"agent": names[0], "external_id": external_id, "title": f"opencode {external_id}"}
    )

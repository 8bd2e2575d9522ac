"""Define agents, and try them out."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from operator import methodcaller
from typing import TYPE_CHECKING, Any, cast

from django.db import transaction

from scheduling.models import Schedule
from sessions_app import access
from sessions_app.access import Actor
from sessions_app.agents import connect
from sessions_app.agents.protocol import Adapter, AgentError, Spec
from sessions_app.errors import Conflict, Forbidden, Invalid
from sessions_app.models import Agent
from sessions_app.sealing import Unreadable
from sessions_app.text import redact, storable

from . import names
from .agent_definition import define, public, summary
from .agent_inputs import AgentEditInput, AgentInput

__all__ = ["create", "delete", "find", "manages", "public", "shown", "summary", "test", "try_out", "update"]

Question = Callable[[Adapter], Awaitable[list[str]]]
CHECK: Question = methodcaller("check")
MOST_MODELS = 500
CHECK_SECONDS = 45

if TYPE_CHECKING:

    class Saved(Agent):
        # A webhook's signing secret, if this call made one. It is never shown again.
        new_secret: str | None


def find(actor: Actor, name: str) -> Agent:
    return names.find(access.agents(actor), name)


def manages(actor: Actor, agent: Agent) -> bool:
    return actor.is_admin and agent.owner_id == actor.user.pk


def shown(actor: Actor, agent: Agent) -> dict[str, Any]:
    return public(agent) if manages(actor, agent) else summary(agent)


@transaction.atomic
def create(actor: Actor, data: object) -> "Saved":
    actor.must_be_admin("add an agent")
    return _save(Agent(owner=actor.user), AgentInput.read(data))


@transaction.atomic
def update(actor: Actor, name: str, data: object) -> "Saved":
    agent = _managed(actor, name, lock=True)
    return _save(agent, _changes(agent, data))


@transaction.atomic
def delete(actor: Actor, name: str) -> None:
    """Its sessions and its schedules' results stay. The tokens that were scoped to it go."""
    agent = _managed(actor, name, lock=True)
    live = agent.schedules.filter(status__in=Schedule.LIVE)
    if count := live.count():
        mine = ", ".join(live.filter(owner=actor.user).values_list("name", flat=True)[:5])
        users = "1 live schedule uses" if count == 1 else f"{count:,} live schedules use"
        raise Conflict(f"{users} '{agent}'{f' ({mine})' if mine else ''}. Cancel or move them first.")
    agent.delete()


def test(actor: Actor, name: str) -> list[str]:
    """Prove the agent's address, key or command. Returns the models on offer, or raises Invalid."""
    return _check(_managed(actor, name))


def try_out(actor: Actor, data: object, name: str | None = None) -> list[str]:
    """Test a new definition, or an edit of the agent `name`, and store nothing."""
    actor.must_be_admin("test an agent")
    agent = _managed(actor, name) if name else Agent(owner=actor.user)
    define(agent, _changes(agent, data) if name else AgentInput.read(data))
    return _check(agent)


def models_on_offer(actor: Actor, data: object, name: str | None = None) -> list[str]:
    """A chat server's models, before one is chosen: its test needs one already. Stores nothing."""
    actor.must_be_admin("test an agent")
    agent = _managed(actor, name) if name else Agent(owner=actor.user)
    define(agent, AgentEditInput.read(data))
    return sorted(_check(agent, methodcaller("list_models")))[:MOST_MODELS]


def _managed(actor: Actor, name: str, *, lock: bool = False) -> Agent:
    usable = access.agents(actor)
    agent = names.find(usable.select_for_update(no_key=True) if lock else usable, name)
    actor.must_be_admin("manage an agent")
    if agent.owner_id is None:
        raise Forbidden(f"'{agent}' is built in, so there is nothing to change or test.")
    if not manages(actor, agent):
        raise Forbidden(f"Only the administrator who added '{agent}' may manage it.")
    return agent


def _changes(agent: Agent, data: object) -> dict[str, Any]:
    """What is only sent back is no change."""
    if isinstance(data, Mapping):
        before = public(agent)
        data = {name: value for name, value in data.items() if name not in before or value != before[name]}
    return AgentEditInput.read(data)


def _save(agent: Agent, fields: Mapping[str, Any]) -> "Saved":
    saved = cast("Saved", agent)
    saved.new_secret = define(agent, fields)
    names.check_free(agent)
    agent.save()
    return saved


def _check(agent: Agent, question: Question = CHECK) -> list[str]:
    try:
        spec = agent.spec()
    except Unreadable as error:
        raise Invalid(str(error)) from None
    try:
        return [storable(model) for model in asyncio.run(_ask(spec, question))]
    except AgentError as error:
        cause = str(error)
    except TimeoutError:
        cause = f"It gave no answer within {CHECK_SECONDS} seconds."
    except Exception as error:
        cause = f"The test broke off: {type(error).__name__}: {error}"
    raise Invalid(storable(redact(cause, agent.secret_values)))


async def _ask(spec: Spec, question: Question) -> list[str]:
    adapter = connect(spec)
    try:
        return await asyncio.wait_for(question(adapter), CHECK_SECONDS)
    finally:
        await adapter.close()

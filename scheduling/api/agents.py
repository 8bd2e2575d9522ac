from datetime import datetime
from typing import Annotated, Literal, NotRequired, cast

from scheduling.actions import agents
from scheduling.actions.agent_inputs import AgentEditInput, AgentInput
from sessions_app import access, models

from .endpoint import Call, operation
from .paging import PageQuery, page
from .shapes import OneOf, Page, Shape


class AgentSummary(Shape):
    """What anyone who may use an agent sees."""

    name: str
    kind: Annotated[str, OneOf(models.Agent.Kind)]
    models: list[str]
    has_tools: bool
    waiting_until: datetime | None


class Tool(Shape):
    type: Literal["mcp", "web_search"]
    name: NotRequired[str]
    url: NotRequired[str]
    headers: NotRequired[dict[str, str]]
    command: NotRequired[list[str]]
    env: NotRequired[dict[str, str]]


class Agent(AgentSummary):
    """What its administrator sees. `***` stands for a stored secret, and can be sent back."""

    url: str
    provider: Annotated[str, OneOf(models.Agent.Provider)]
    model: str
    has_api_key: bool
    shared: bool
    idempotent: bool
    max_concurrency: int | None
    queue: str
    tools: list[Tool]
    permissions: list[str]
    command: list[str]
    preset: str | None
    env: dict[str, str]
    workspace: str
    created_at: datetime


class SavedAgent(Agent):
    """`secret` is a webhook's signing secret, if this call made one. It is never shown again."""

    secret: NotRequired[str]


class Agents(Page):
    agents: list[Agent | AgentSummary]


class AgentTest(Shape):
    ok: Literal[True]
    models: list[str]


@operation(query=PageQuery)
def list_agents(call: Call) -> Agents:
    """List the agents that you can use."""
    rows, paging = page(call, access.agents(call.actor), "pk")
    return {"agents": [cast(Agent, agents.shown(call.actor, agent)) for agent in rows], **paging}


@operation(201, body=AgentInput)
def create_agent(call: Call) -> SavedAgent:
    """Add an agent. Needs an admin token."""
    return _saved(agents.create(call.actor, call.body))


@operation()
def get_agent(call: Call, name: str) -> Agent | AgentSummary:
    """Read an agent."""
    return cast(Agent, agents.shown(call.actor, agents.find(call.actor, name)))


@operation(body=AgentEditInput)
def update_agent(call: Call, name: str) -> SavedAgent:
    """Change any of an agent's fields.

    A secret is dropped when the address, provider or command that it goes to changes.
    """
    return _saved(agents.update(call.actor, name, call.body))


@operation(204)
def delete_agent(call: Call, name: str) -> None:
    """Delete an agent that no live schedule uses."""
    agents.delete(call.actor, name)


@operation()
def test_agent(call: Call, name: str) -> AgentTest:
    """Prove an agent's address, key or command. A 400 gives the cause."""
    return {"ok": True, "models": agents.test(call.actor, name)}


def _saved(agent: "agents.Saved") -> SavedAgent:
    return cast(SavedAgent, agents.public(agent) | ({"secret": agent.new_secret} if agent.new_secret else {}))

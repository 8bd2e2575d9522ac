"""A chat server's models, asked for before one is chosen. An agent's own test needs one already."""

import asyncio
from typing import Any

from scheduling.actions.agent_definition import define
from scheduling.actions.agent_inputs import AgentEditInput
from scheduling.actions.agents import CHECK_SECONDS
from sessions_app.agents.chat import ChatAdapter
from sessions_app.agents.protocol import AgentError
from sessions_app.errors import Invalid
from sessions_app.models import Agent
from sessions_app.text import redact, storable

MOST_MODELS = 500


class Catalogue(ChatAdapter):
    async def models(self) -> list[str]:
        try:
            return await asyncio.wait_for(self._list_models(), CHECK_SECONDS)
        finally:
            await self.close()


def models_on_offer(agent: Agent, fields: dict[str, Any]) -> list[str]:
    """Of an agent as these fields would make it. Nothing is saved."""
    define(agent, AgentEditInput.read(fields))
    try:
        return sorted(map(storable, asyncio.run(Catalogue(agent.spec()).models())))[:MOST_MODELS]
    except TimeoutError:
        raise Invalid(f"It gave no answer within {CHECK_SECONDS} seconds.") from None
    except AgentError as error:
        raise Invalid(storable(redact(str(error), agent.secret_values))) from None

"""A worker's connections to its agents."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from sessions_app.agents import connect
from sessions_app.agents.protocol import Adapter
from sessions_app.models import Agent


@dataclass
class Connection:
    adapter: Adapter
    version: datetime
    secrets: list[str]
    calls: int = 0


class Adapters:
    """One adapter an agent, replaced when the agent is edited. For the event loop's thread only."""

    def __init__(self) -> None:
        self.current: dict[int, Connection] = {}
        self.closing: set[asyncio.Task[None]] = set()

    @contextmanager
    def using(self, agent: Agent) -> Iterator[Connection]:
        connection = old = self.current.get(agent.id)
        if connection is None or connection.version < agent.updated_at:
            connection = Connection(connect(agent.spec()), agent.updated_at, agent.secret_values)
            self.current[agent.id] = connection
            if old and not old.calls:
                self._retire(old)
        connection.calls += 1
        try:
            yield connection
        finally:
            connection.calls -= 1
            if not connection.calls and connection is not self.current[agent.id]:
                self._retire(connection)

    async def close(self) -> None:
        for connection in self.current.values():
            self._retire(connection)
        await asyncio.gather(*self.closing, return_exceptions=True)

    def _retire(self, connection: Connection) -> None:
        task = asyncio.create_task(connection.adapter.close())
        self.closing.add(task)
        task.add_done_callback(self.closing.discard)

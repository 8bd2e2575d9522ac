"""The connections that all agents on one event loop share."""

import asyncio
import select
from dataclasses import dataclass
from typing import Any
from weakref import WeakSet

import aiohttp
from aiohttp.connector import Connection

CONNECT_SECONDS = 10
# Servers drop idle connections after as little as 2 s, and a POST that races the drop has no known outcome.
IDLE_SECONDS = 1
HUNG_UP = select.POLLHUP | getattr(select, "POLLRDHUP", 0)


class Connector(aiohttp.TCPConnector):
    """Passes over kept connections that the server has closed, which a busy loop may not have seen yet."""

    def __init__(self) -> None:
        super().__init__(limit=0, keepalive_timeout=IDLE_SECONDS)
        self._used: WeakSet[Any] = WeakSet()

    async def connect(self, *args: Any, **kwargs: Any) -> Connection:
        while True:
            connection = await super().connect(*args, **kwargs)
            if connection.protocol not in self._used:
                self._used.add(connection.protocol)
                return connection
            if is_open(connection.transport):
                return connection
            connection.close()


def is_open(transport: asyncio.Transport | None) -> bool:
    socket = transport.get_extra_info("socket") if transport else None
    if socket is None or socket.fileno() < 0:
        return False
    poll = select.poll()
    poll.register(socket.fileno(), HUNG_UP)
    return not poll.poll(0)


@dataclass(slots=True)
class Pool:
    session: aiohttp.ClientSession
    users: int = 0


_pools: dict[asyncio.AbstractEventLoop, Pool] = {}


def join() -> aiohttp.ClientSession:
    """This loop's session, which stays open until each caller has called `leave`."""
    loop = asyncio.get_running_loop()
    if loop not in _pools:
        _pools[loop] = Pool(
            aiohttp.ClientSession(
                connector=Connector(),
                cookie_jar=aiohttp.DummyCookieJar(),
                timeout=aiohttp.ClientTimeout(connect=CONNECT_SECONDS),
                headers={"User-Agent": "Meanwhile"},
            )
        )
    pool = _pools[loop]
    pool.users += 1
    return pool.session


async def leave() -> None:
    loop = asyncio.get_running_loop()
    pool = _pools[loop]
    pool.users -= 1
    if not pool.users:
        del _pools[loop]
        await pool.session.close()

"""The connections that all agents on one event loop share."""

import asyncio
from dataclasses import dataclass

import aiohttp

CONNECT_SECONDS = 10
# Servers drop idle connections after as little as 2 s, and a POST that races the drop has no known outcome.
IDLE_SECONDS = 1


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
                connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=IDLE_SECONDS),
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

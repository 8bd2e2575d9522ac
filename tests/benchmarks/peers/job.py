"""What a peer's job does: the same call that Meanwhile makes, and one row for the reply."""

import asyncio
import itertools
import os
import time
from functools import cache

import psycopg
import urllib3
from psycopg_pool import AsyncConnectionPool, ConnectionPool

from tests.benchmarks.work import HISTORY, MODEL

DATABASE_URL = os.environ.get("DATABASE_URL", "")
STORE = "INSERT INTO reply (job, text) VALUES (%s, %s)"
READ_HISTORY = "SELECT role, text FROM history WHERE job = %s ORDER BY id"


def create_tables(work):
    with psycopg.connect(DATABASE_URL) as connection:
        connection.execute("CREATE TABLE reply (id bigserial PRIMARY KEY, job int, text text)")
        connection.execute("CREATE TABLE history (id bigserial PRIMARY KEY, job int, role text, text text)")
        connection.execute("CREATE INDEX ON history (job, id)")
        with connection.cursor().copy("COPY history (job, role, text) FROM STDIN") as copy:
            for index, (role, text) in itertools.product(range(work.count * work.chat), HISTORY):
                copy.write_row((index, role, text))


@cache
def database():
    return ConnectionPool(DATABASE_URL, min_size=10, kwargs={"autocommit": True}, open=True)


@cache
def http():
    return urllib3.PoolManager(maxsize=100)


@cache
def model(url):
    from openai import OpenAI

    return OpenAI(base_url=url, api_key="none", max_retries=0).chat.completions


def warm_up(work):
    database().wait()
    if work.chat:
        model(work.url)


def run(index, url, prompt):
    if url.endswith("/v1"):
        with database().connection() as connection:
            history = connection.execute(READ_HISTORY, [index]).fetchall()
        messages = [{"role": role, "content": text} for role, text in [*history, ("user", prompt)]]
        text = model(url).create(model=MODEL, messages=messages).choices[0].message.content
    else:
        text = http().request("POST", url, json={"id": index, "prompt": prompt}, timeout=60).json()["text"]
    with database().connection() as connection:
        connection.execute(STORE, [index, text])


@cache
def async_clients():
    import aiohttp

    pool = AsyncConnectionPool(DATABASE_URL, min_size=10, kwargs={"autocommit": True}, open=False)
    return (
        aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)),
        pool,
        asyncio.create_task(pool.open()),
    )


async def run_async(index, url, prompt):
    session, pool, opened = async_clients()
    async with session.post(url, json={"id": index, "prompt": prompt}) as response:
        text = (await response.json())["text"]
    await opened
    async with pool.connection() as connection:
        await connection.execute(STORE, [index, text])


def keep_editing(work, edit):
    """From `start` on, call `edit(index, prompt)` at the work's rate, for ever."""
    for step in itertools.count():
        time.sleep(max(work.start + step / work.edits - time.time(), 0) if work.edits else 3600)
        index = work.count - 1 - step
        edit(index, f"{work.prompt(index)}, edited")

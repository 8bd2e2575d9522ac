"""Each scheduler, loaded with a Work and running in its own processes."""

import atexit
import itertools
import sys
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from subprocess import run

import psycopg

from tests.support import template
from tests.support.cluster import Cluster
from tests.support.processes import Process, wait_until
from tests.support.services import Postgres, Redis

LOADING = 1200


@dataclass
class Running:
    connection: object
    replies: str  # The table that gains a row with each stored reply.
    processes: list

    def stored(self):
        return self.connection.execute(f"SELECT count(*) FROM {self.replies}").fetchone()[0]


@cache
def postgres():
    """One stock server, durable, for every contender."""
    server = Postgres().start()
    atexit.register(server.close)
    return server


@contextmanager
def meanwhile(mode, work, folder):
    cluster = Cluster(mode, folder, own_postgres=True)
    with ExitStack() as stack:
        stack.callback(cluster.stop)
        cluster.prepare()
        command = [sys.executable, "-m", "tests.benchmarks.load", work.argument()]
        run(command, env=cluster.env, cwd=template.ROOT, check=True)
        cluster.start()
        if work.edits:
            stop = threading.Event()
            editor = threading.Thread(target=keep_editing, args=(cluster.api, work, stop))
            editor.start()
            stack.callback(editor.join)
            stack.callback(stop.set)
        connection = stack.enter_context(closing(cluster.connect()))
        yield Running(connection, "scheduling_result WHERE success", cluster.processes)


def keep_editing(api, work, stop):
    for step in itertools.count():
        if stop.wait(max(work.start + step / work.edits - time.time(), 0)):
            return
        index = work.count - 1 - step
        api.patch(f"/api/schedules/check_{index}", prompt=f"{work.prompt(index)}, edited")


@contextmanager
def peer(module, options, work, folder):
    with ExitStack() as stack:
        url = postgres().fresh_database()
        stack.callback(postgres().drop, url)
        env = template.without_settings() | {
            "DATABASE_URL": url,
            "WORK": work.argument(),
            "C_FORCE_ROOT": "1",
            "HOME": folder,
        }
        if module == "stock_beat":
            env["REDIS_URL"] = stack.enter_context(Redis()).url

        def start(name, *arguments, ready):
            process = Process(name, [sys.executable, "-m", *arguments], folder, cwd=template.ROOT, env=env)
            stack.enter_context(process)
            wait_until(lambda: ready in process.log() or not process.alive, LOADING)
            assert process.alive, process.log()
            return process

        app = f"tests.benchmarks.peers.{module}"
        processes = [start(module, app, work.argument(), *options, ready="ready")]
        if module == "stock_beat":
            pool = ["--pool=threads", f"--concurrency={work.count}"] if work.delay else ["--concurrency=2"]
            quiet = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
            processes = [
                start("worker", "celery", "-A", app, "worker", *pool, *quiet, ready="[queues]"),
                start("beat", "celery", "-A", app, "beat", ready="is starting"),
            ]
        yield Running(stack.enter_context(psycopg.connect(url, autocommit=True)), "reply", processes)


OURS = {f"Meanwhile, {mode}": partial(meanwhile, mode) for mode in ("embedded", "scaled")}
PEERS = {
    "APScheduler, threads": partial(peer, "apscheduler_3", []),
    "APScheduler, asyncio": partial(peer, "apscheduler_3", ["asyncio"]),
    "django-celery-beat": partial(peer, "stock_beat", []),
    "DBOS": partial(peer, "dbos_transact", []),
}

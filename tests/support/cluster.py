"""Meanwhile in real processes, for tests, the soak and benchmarks.

with Cluster("scaled", folder, workers=2, env={"MEANWHILE_GRACE_SECONDS": 1}) as cluster:
    cluster.api.post("/api/schedules", {"prompt": "Stand up", "when": "in 1s", "agent": "reminder"})
    cluster.workers[0].kill()  # Or term, freeze, thaw, start, restart: see Process.
    wait_until(lambda: cluster.api.get("/api/results")["results"])
"""

import hashlib
import secrets
import sqlite3
import subprocess
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import psycopg
from django.contrib.auth.hashers import PBKDF2PasswordHasher

from . import template
from .client import Api
from .needs import slow
from .processes import PATIENCE, Process, free_port, wait_until
from .services import Postgres, Redis, shared_postgres
from .template import MEANWHILE

__all__ = ["MEANWHILE", "MODES", "Api", "Cluster", "wait_until"]

MODES = ["embedded", "scaled"]


class Cluster:
    """`embedded` is `meanwhile serve` on SQLite; `scaled` is web, beats and workers on PostgreSQL and Redis.

    In embedded mode `web`, `beats[0]` and `workers[0]` are the same Process. `redis` is the cluster's own;
    `postgres` can be stopped only with `own_postgres`. `token` and `password` are those of the user
    `admin`. `env` may be changed between starts.
    """

    def __init__(self, mode, folder, env=None, *, beats=1, workers=1, own_postgres=False):
        assert mode in MODES
        slow()
        self.mode = mode
        self.folder = Path(folder).resolve()
        self.home = self.folder / "home"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.token = f"mw_{secrets.token_hex(24)}"
        self.password = secrets.token_hex(8)
        self.api = Api(self.url, self.token)
        self.env = template.environment(self.home, **(env or {}))
        self.own_postgres = own_postgres
        self.postgres = self.redis = self._resources = None
        self.processes = []
        if mode == "embedded":
            self.web = self.add("serve", "--port", self.port)
            self.beats, self.workers = [self.web], [self.web]
        else:
            self.web = self.add("web", "--port", self.port)
            self.beats = [self.add("beat") for _ in range(beats)]
            self.workers = [self.add("worker") for _ in range(workers)]

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.stop()
            raise

    def __exit__(self, kind, error, traceback):
        if isinstance(error, Exception):
            error.add_note(self.logs(last=60))
        self.stop()

    def add(self, *arguments, program=MEANWHILE):
        """One more Process of the cluster, not yet started: `cluster.add("worker", "--queue", "gpu")`."""
        name = f"{arguments[0] if program == MEANWHILE else Path(program).name}-{len(self.processes)}"
        self.processes.append(Process(name, [program, *arguments], self.folder, env=self.env))
        return self.processes[-1]

    def prepare(self):
        """Make the home, the migrated database and the broker, and start none of our processes."""
        if self._resources:
            return self
        self._resources = resources = ExitStack()
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self.mode == "embedded":
            template.copy_sqlite(self.home)
        else:
            self.redis = resources.enter_context(Redis())
            self.postgres = resources.enter_context(Postgres()) if self.own_postgres else shared_postgres()
            url = template.copy_postgres(self.postgres)
            if not self.own_postgres:
                resources.callback(self.postgres.drop, url)
            self.env |= {"DATABASE_URL": url, "REDIS_URL": self.redis.url}
        digest = hashlib.sha256(self.token.encode()).hexdigest()
        self.sql("UPDATE sessions_app_token SET digest = %s, prefix = %s", [digest, self.token[:11]])
        password = PBKDF2PasswordHasher().encode(self.password, secrets.token_hex(16), iterations=1)
        self.sql("UPDATE sessions_app_user SET password = %s", [password])
        return self

    def start(self):
        """Start each process that isn't running, and wait until all are at work."""
        self.prepare()
        for process in self.processes:
            if not process.alive:
                process.start()
        return self.wait_ready(*self.processes)

    def wait_ready(self, *processes):
        """Wait until these processes, or else all that are running, are at work."""
        for process in processes or [process for process in self.processes if process.alive]:
            self.wait_until(lambda process=process: self._is_ready(process), what=process.name)
        return self

    def kill(self):
        """SIGKILL all of our processes. The data stays, for `start`."""
        for process in self.processes:
            process.freeze()
        for process in self.processes:
            process.kill()

    def term(self):
        """Stop all of our processes gracefully, and return their exit codes. The data stays, for `start`."""
        running = [process for process in self.processes if process.alive]
        for process in running:
            process.term(wait=False)
        return [process.wait() for process in running]

    def restart(self):
        self.kill()
        return self.start()

    def stop(self):
        """End everything, and drop the PostgreSQL database."""
        self.kill()
        if self._resources:
            self._resources.close()
            self._resources = None

    def command(self, *arguments, check=True, env=None, **options):
        """Run `meanwhile ...` with the cluster's settings, and return the CompletedProcess."""
        options = {"cwd": self.folder, "timeout": PATIENCE, "env": self.env | (env or {})} | options
        done = subprocess.run([MEANWHILE, *map(str, arguments)], capture_output=True, text=True, **options)
        assert not (check and done.returncode), f"meanwhile {arguments} failed:\n{done.stdout}{done.stderr}"
        return done

    def api_with(self, *options):
        """An Api with a new token of `admin`: `cluster.api_with("--require-approval")`."""
        return Api(self.url, self.command("token", "create", *options).stdout.strip())

    def connect(self):
        """A connection to the database, in autocommit."""
        if url := self.env.get("DATABASE_URL"):
            return psycopg.connect(url, autocommit=True)
        return sqlite3.connect(self.home / template.SQLITE, timeout=PATIENCE, isolation_level=None)

    def sql(self, query, parameters=()):
        """Rows as tuples. Parameters are `%s`. SQLite gives times and JSON as text."""
        with closing(self.connect()) as connection:
            if parameters and isinstance(connection, sqlite3.Connection):
                query %= ("?",) * len(parameters)
            cursor = connection.execute(query, parameters) if parameters else connection.execute(query)
            return cursor.fetchall() if cursor.description else []

    def logs(self, last=0):
        """What every process has printed, or the last lines of each."""
        return "\n".join(
            "\n".join([f"--- {process.name}", *process.log().splitlines()[-last:]])
            for process in self.processes
        )

    wait_until = staticmethod(wait_until)

    def _is_ready(self, process):
        assert process.alive, f"{process.name} ended:\n{process.log()}"
        if (
            roles := {"beat", "worker"}
            if "serve" in process.command
            else {"beat", "worker"} & {*process.command}
        ):
            pids = {member.pid for member in process.tree()}
            rows = self.sql("SELECT role, pid FROM scheduling_process")
            if not roles <= {role for role, pid in rows if pid in pids}:
                return False
        if process is not self.web:
            return True
        with suppress(ConnectionError):
            return self.api.request("GET", "/healthz")

"""A cluster whose processes can be stopped at a named step of the engine. traps.py has the steps."""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cached_property
from itertools import count

import pytest

from tests.support.cluster import Cluster, wait_until
from tests.support.processes import PATIENCE
from tests.support.template import ROOT
from tests.support.webhook import WebhookServer

from .job import Job

LAUNCHER = """
import sys, config.cli, config.startup
config.startup.load_django()
import {module}
sys.exit(config.cli.main())
"""


def load_into(cluster, module):
    """Have each of the cluster's processes import a module of the tests before it starts work."""
    cluster.env |= {"PYTHONPATH": str(ROOT), "MEANWHILE_CALLBACKS": module, "MEANWHILE_URL": cluster.url}
    for process in cluster.processes:
        process.command[:1] = [sys.executable, "-c", LAUNCHER.format(module=module)]


class Rig(Cluster):
    def __init__(self, mode, folder):
        self.traps = folder / "traps"
        self.traps.mkdir()
        env = {"TRAPS": self.traps, "MEANWHILE_GRACE_SECONDS": PATIENCE, "MEANWHILE_AGENT_MIN_SECONDS": 1}
        super().__init__(mode, folder, env, workers=2, own_postgres=True)
        load_into(self, "tests.promises.traps")
        self.numbers = count(1)
        self.servers = ExitStack()

    @cached_property
    def proposer(self):
        """The Api of an agent whose token needs approval."""
        return self.api_with("--require-approval")

    def job(self, when, script=None, *, server=WebhookServer, agent=None, **fields):
        """A schedule with an agent of its own, which follows the script."""
        name = f"job{next(self.numbers)}"
        hook = self.servers.enter_context(server(script))
        self.api.post("/api/agents", {"name": name, "kind": "webhook", "url": hook.url} | (agent or {}))
        fields = {"name": name, "prompt": f"Do {name}", "when": when, "agent": name} | fields
        return Job(self.api, self.api.post("/api/schedules", fields), hook)

    def tamper(self, job, **values):
        """Put values into its stored definition that no interface would accept."""
        [(pk,)] = self.sql("SELECT revision_id FROM scheduling_schedule WHERE name = %s", [job.name])
        [(stored,)] = self.sql("SELECT CAST(stored AS text) FROM scheduling_revision WHERE id = %s", [pk])
        changed = json.dumps(json.loads(stored) | values)
        self.sql("UPDATE scheduling_revision SET stored = %s WHERE id = %s", [changed, pk])

    def tidy(self):
        """Leave it as the next test expects: all running, with nothing to do."""
        for file in self.traps.iterdir():
            file.unlink()
        self.servers.close()
        for service in filter(None, [self.postgres, self.redis]):
            service.process.thaw() if service.process.alive else service.start()
        for process in self.processes:
            process.thaw()
        self.start()
        for schedule in self.api.get("/api/schedules", limit=500)["schedules"]:
            self.api.delete(f"/api/schedules/{schedule['name']}")
        self.recover()
        wait_until(lambda: not self.sql("SELECT id FROM scheduling_run WHERE finished_at IS NULL"))

    def arm(self, step):
        (self.traps / step).touch()

    @contextmanager
    def held_at(self, step):
        """Wait for a process to reach the armed step, and keep it there for the block."""
        (sprung,) = wait_until(lambda: list(self.traps.glob(f"{step}.*")), what=f"a process at '{step}'")
        try:
            yield self._process_of(int(sprung.suffix[1:]))
        finally:
            sprung.unlink()

    @contextmanager
    def during(self, step, cause=lambda: None):
        """Arm the step, start what leads to it, and hold that there for the block."""
        self.arm(step)
        with ThreadPoolExecutor(1) as pool:
            caused = pool.submit(cause)
            with self.held_at(step) as process:
                yield process
            caused.result()

    def race(self, step, second, *, first=lambda: None):
        """While `first` is at the step, start `second`, and let go once that waits for its lock."""
        with ThreadPoolExecutor(1) as pool:
            with self.during(step, first):
                rival = pool.submit(second)
                self._wait_for_contention()
            rival.result()

    def _wait_for_contention(self):
        if self.postgres:
            wait_until(lambda: self.sql("SELECT pid FROM pg_locks WHERE NOT granted"), what="a lock wait")
        else:
            time.sleep(0.5)  # SQLite doesn't say who waits. A rival that comes later ends the same way.

    def worker_of(self, run):
        query = "SELECT pid FROM scheduling_process p, scheduling_run r WHERE p.id = worker_id AND r.id = %s"
        return self._process_of(self.sql(query, [run["id"]])[0][0])

    def give_up_on(self, *processes):
        """Have beat take these for dead at once, and those that are. Returns their heartbeats' ids."""
        spared = {part.pid for each in self.processes if each not in processes for part in each.tree()}
        rows = self.sql("SELECT id, pid FROM scheduling_process")
        for pk in (doomed := {pk for pk, pid in rows if pid not in spared}):
            (self.traps / f"dead-{pk}").touch()
        return doomed

    def recover(self, *processes):
        doomed = self.give_up_on(*processes)
        wait_until(lambda: not doomed & self.heartbeats(), what="recovery")

    def revive(self):
        self.start()
        self.recover()

    def heartbeats(self):
        return {pk for (pk,) in self.sql("SELECT id FROM scheduling_process")}

    def _process_of(self, pid):
        return next(each for each in self.processes if pid in {part.pid for part in each.tree()})


only_scaled = pytest.mark.parametrize("mode", ["scaled"])

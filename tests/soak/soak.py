"""One soak: two beats, three workers and a web process on PostgreSQL and Redis, under faults."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime

import psycopg
from psycopg.rows import namedtuple_row

from tests.support.cluster import Cluster, wait_until
from tests.support.processes import PATIENCE

from .agent import MoodyAgent
from .checker import Evidence, check
from .faults import Faults
from .owner import Owner
from .proposer import Proposer

FIRINGS_A_SCHEDULE = 50
SCHEDULES = (30, 400)
# So that the agent may propose schedules like the owner's.
SETTINGS = {"MEANWHILE_AGENT_MIN_SECONDS": 1, "MEANWHILE_AGENT_MAX_SCHEDULES": 100_000}
RUNS = """
    SELECT run.*, uid, stored ->> 'prompt' AS prompt, revision.status AS revision_status,
        author, by_agent, approved_by
    FROM scheduling_run run
    JOIN scheduling_schedule schedule ON schedule.id = run.schedule_id
    JOIN scheduling_revision revision ON revision.id = run.revision_id
"""


class Soak:
    """The seed decides the schedules, edits, faults and replies. The operating system decides the rest."""

    def __init__(self, folder, seed, firings, *, pace=3, patience=PATIENCE):
        """`pace` is the seconds between faults. With None, only the agent misbehaves."""
        self.cluster = Cluster("scaled", folder, SETTINGS, beats=2, workers=3, own_postgres=True)
        self.agent = MoodyAgent(seed)
        self.owner = Owner(self.cluster.api, seed)
        self.faults = Faults(self.cluster, seed, pace)
        self.seed = seed
        self.firings = firings
        self.patience = patience

    def run(self):
        with self.cluster, self.agent:
            count = min(max(self.firings // FIRINGS_A_SCHEDULE, SCHEDULES[0]), SCHEDULES[1])
            self.owner.set_up(self.agent.url, count)
            started = time.monotonic()
            self._shake()
            seconds = time.monotonic() - started
            stuck = self._stuck(datetime.now(UTC))
            self.owner.pause_all()
            stuck += self._stuck(datetime.now(UTC))
            report = check(self._evidence(stuck))
            [(bound,)] = self.cluster.sql("SELECT count(*) FROM sessions_app_session WHERE external_id != ''")
            (self.cluster.folder / "postgres.log").write_text(self.cluster.postgres.process.log())
        report.figures["Faults"] = dict(self.faults.dealt)
        report.figures["Edits"] = self.owner.edits
        report.figures["Decisions"] = dict(self.owner.decisions)
        report.figures["Sessions bound"] = bound
        report.figures["Seconds under faults"] = round(seconds)
        return report

    def _shake(self):
        proposer = Proposer(self.cluster.api_with("--require-approval"), self.owner, self.seed)
        with ThreadPoolExecutor(2) as pool:
            callers = [pool.submit(self.owner.keep_editing), pool.submit(proposer.keep_proposing)]
            try:
                self.faults.deal(until=lambda: any(each.done() for each in callers) or self._is_enough())
            finally:
                self.owner.done.set()
            for each in callers:
                each.result()

    def _is_enough(self):
        [(started,)] = self.cluster.sql("SELECT count(started_at) FROM scheduling_run")
        return started >= self.firings and self.owner.has_made_each_decision

    def _stuck(self, due_by):
        """What was due by then and is still not over, once patience has run out."""
        query = """
            SELECT message_id || ' is ' || status FROM scheduling_run
            WHERE finished_at IS NULL AND due_at <= %s
            UNION ALL SELECT name || ' is overdue' FROM scheduling_schedule WHERE next_run_at <= %s
        """
        with suppress(AssertionError):
            wait_until(lambda: not self.cluster.sql(query, [due_by] * 2), self.patience)
        return [text for (text,) in self.cluster.sql(query, [due_by] * 2)]

    def _evidence(self, stuck):
        with psycopg.connect(self.cluster.env["DATABASE_URL"], row_factory=namedtuple_row) as database:
            database.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
            queries = [RUNS, "SELECT * FROM scheduling_result", "SELECT * FROM sessions_app_message"]
            tables = [database.execute(f"{query} ORDER BY 1").fetchall() for query in queries]
        deadlocks = self.cluster.postgres.deadlocks()
        return Evidence(self.owner.plans, self.agent.calls, self.faults.deaths, stuck, deadlocks, *tables)

"""One schedule, seen as its owner and its agent see it."""

import asyncio
import threading
from datetime import datetime, timedelta

from tests.support.cluster import wait_until

ONCE = "in 1s"
# For a job that is started with `run_now`.
IDLE = "every 1h"
SAFE = {"idempotent": True}


class Gate(threading.Event):
    """A step of a script, which answers once the test has called `set`."""

    def __init__(self, step="Done."):
        super().__init__()
        self.step = step

    async def __call__(self, request):
        while not self.is_set():
            await asyncio.sleep(0.01)
        return self.step


def when(row, field="due_at"):
    return datetime.fromisoformat(row[field])


def outcomes(run):
    return [attempt["outcome"] for attempt in run["attempts"]]


class Job:
    def __init__(self, api, schedule, hook):
        self.api = api
        self.made = schedule
        self.hook = hook
        self.name = schedule["name"]
        self.path = f"/api/schedules/{self.name}"
        self.session = f"/api/sessions/{schedule['session_id']}"

    def read(self):
        return self.api.get(self.path)

    def edit(self, **fields):
        return self.api.patch(self.path, fields)

    def run_now(self):
        return self.api.post(f"{self.path}/run")

    def in_call(self):
        """A run by hand, once the agent has it."""
        before = len(self.hook.requests)
        run = self.run_now()
        self.hook.wait_for(before + 1)
        return run

    def runs(self, *statuses):
        """Oldest first."""
        runs = self.api.get(f"{self.path}/runs", limit=500)["runs"][::-1]
        return [run for run in runs if run["status"] in statuses or not statuses]

    def results(self):
        return self.api.get(f"{self.path}/results", limit=500)["results"][::-1]

    def said(self, role):
        messages = self.api.get(f"{self.session}/messages", limit=500)["messages"]
        return [message for message in messages if message["role"] == role]

    def digest(self):
        return next(each for each in self.api.get("/api/digest")["groups"] if each["schedule"] == self.name)

    def wait_for(self, status, count=1):
        """Its runs with that status, once there are this many."""
        what = f"{count} {status} of {self.name}"
        return wait_until(lambda: len(runs := self.runs(status)) >= count and runs, what=what)

    def carries_on(self):
        return self.wait_for("succeeded", len(self.runs("succeeded")) + 1)

    def ended(self):
        """Its runs, once none is going."""
        return wait_until(lambda: (runs := self.runs()) and all(run["finished_at"] for run in runs) and runs)

    def stop_and_account(self):
        """Pause it, and check that no slot is lost or doubled, and no prompt. Returns the slots' rows."""
        self.edit(status="paused")
        runs = self.ended()
        rows = sorted((run for run in runs if run["slots"]), key=when)
        slot, step = when(self.made, "next_run_at"), timedelta(seconds=self.made["interval_seconds"])
        for row in rows:
            assert when(row) == slot, rows
            slot += row["slots"] * step
        started = [run["message_id"] for run in runs if run["started_at"]]
        assert sorted(message["id"] for message in self.said("user")) == sorted(started)
        return rows

"""A person who makes schedules and keeps changing them, and notes what they asked for and when."""

import random
import threading
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from tests.support.cluster import wait_until

EDIT_SECONDS = 0.2


@dataclass
class Stretch:
    """A time in which a schedule was active on one grid of slots.

    It began and ended at some instant during a request, so each of those is (sent, answered).
    """

    start: datetime
    step: timedelta
    began: tuple
    ended: tuple | None = None


@dataclass
class Plan:
    name: str
    is_safe: bool
    id: str = ""
    prompts: list = field(default_factory=list)
    stretches: list = field(default_factory=list)

    @property
    def is_active(self):
        return self.stretches[-1].ended is None


class Owner:
    def __init__(self, api, seed):
        self.api = api
        self.dice = random.Random(f"owner {seed}")
        self.plans = []
        self.edits = 0
        self.done = threading.Event()

    def set_up(self, url, count):
        self.api.post("/api/agents", name="safe", kind="webhook", url=url, idempotent=True)
        self.api.post("/api/agents", name="unsafe", kind="webhook", url=url)
        for number in range(count):
            self._create(Plan(f"job{number}", is_safe=number % 2 == 0))

    def keep_editing(self):
        while not self.done.wait(EDIT_SECONDS):
            # A few get most of the edits, so that pauses are short and edits meet each other.
            plan = self.dice.choice(self.plans[: self.dice.choice([10, len(self.plans)])])
            edit = self.dice.choice([self._pause, self._retime, self._reword, self._run_now])
            (edit if plan.is_active else self._resume)(plan)
            self.edits += 1

    def pause_all(self):
        for plan in self.plans:
            if plan.is_active:
                self._pause(plan)

    def _create(self, plan):
        start, step, when = self._grid()
        plan.prompts.append(f"Check {plan.name}")
        fields = {
            "name": plan.name,
            "prompt": plan.prompts[0],
            "when": when,
            "agent": "safe" if plan.is_safe else "unsafe",
            "overlap": self.dice.choice(["skip", "queue"]),
            "session": self.dice.choice([None, None, None, "per_run"]),
            "max_lateness": self.dice.choice([None, None, None, "2s"]),
            "timeout": "4s",
            "retry": {"attempts": 3, "base_seconds": 0.2, "max_seconds": 1},
        }
        window, made = self._insist("POST", "/api/schedules", fields)
        plan.id = made["id"]
        plan.stretches.append(Stretch(start, step, window))
        self.plans.append(plan)

    def _pause(self, plan):
        plan.stretches[-1].ended = self._patch(plan, status="paused")

    def _resume(self, plan):
        last = plan.stretches[-1]
        plan.stretches.append(Stretch(last.start, last.step, self._patch(plan, status="active")))

    def _retime(self, plan):
        start, step, when = self._grid()
        plan.stretches[-1].ended = window = self._patch(plan, when=when)
        plan.stretches.append(Stretch(start, step, window))

    def _reword(self, plan):
        plan.prompts.append(f"Check {plan.name}, take {len(plan.prompts)}")
        self._patch(plan, prompt=plan.prompts[-1])

    def _run_now(self, plan):
        self._insist("POST", f"/api/schedules/{plan.name}/run", {})

    def _grid(self):
        start = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=1)
        seconds = self.dice.choice([1, 1, 1, 2, 3])
        return start, timedelta(seconds=seconds), {"every": f"{seconds}s", "start": start.isoformat()}

    def _patch(self, plan, **fields):
        return self._insist("PATCH", f"/api/schedules/{plan.name}", fields)[0]

    def _insist(self, method, path, body):
        """Ask until the database is there to answer. Returns (first sent, answered), and the answer."""
        sent = datetime.now(UTC)
        response = wait_until(lambda: (r := self.api.request(method, path, body)).status != 503 and r)
        assert response.status < 300, f"{method} {path} gave {response.status}: {response.text}"
        return (sent, datetime.now(UTC)), response.json

"""A person who makes and changes schedules, answers proposals, and notes what they asked for and when."""

import random
import threading
from collections import Counter, deque
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from tests.support.cluster import wait_until

EDIT_SECONDS = 0.2
DECISIONS = ("approved edit", "approved schedule", "rejected edit", "rejected schedule", "rolled back")
# So that no run takes long, whatever the agent does.
LIMITS = {"timeout": "4s", "retry": {"attempts": 3, "base_seconds": 0.2, "max_seconds": 1}}


def new_grid(dice):
    start = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=1)
    return {"every": f"{dice.choice([1, 1, 1, 2, 3])}s", "start": start.isoformat()}


@dataclass
class Stretch:
    """A time in which a schedule was active on one grid of slots.

    It began and ended at some instant during a request, so each of those is (sent, answered).
    """

    when: dict
    began: tuple
    ended: tuple | None = None

    @property
    def start(self):
        return datetime.fromisoformat(self.when["start"])

    @property
    def step(self):
        return timedelta(seconds=int(self.when["every"].removesuffix("s")))


@dataclass
class Plan:
    name: str
    is_safe: bool
    id: str = ""
    # Those that the owner wrote or approved, each with the time when they did.
    prompts: dict = field(default_factory=dict)
    stretches: list = field(default_factory=list)

    @property
    def path(self):
        return f"/api/schedules/{self.name}"

    @property
    def is_active(self):
        return self.stretches[-1].ended is None

    def allow(self, prompt):
        self.prompts.setdefault(prompt, datetime.now(UTC))
        return prompt


class Owner:
    def __init__(self, api, seed):
        self.api = api
        self.dice = random.Random(f"owner {seed}")
        self.plans = []
        self.inbox = deque()  # The names of schedules that may have a proposal.
        self.edits = 0
        self.decisions = Counter()
        self.done = threading.Event()

    def set_up(self, url, count):
        self.api.post("/api/agents", name="safe", kind="webhook", url=url, idempotent=True)
        self.api.post("/api/agents", name="unsafe", kind="webhook", url=url)
        # Its sessions are bound, but no move to one is approved, so it is never called.
        self.api.post("/api/agents", name="coder", kind="opencode", url=url)
        for number in range(count):
            self._create(Plan(f"job{number}", is_safe=number % 2 == 0))

    def pick(self, dice):
        """A few get most of the edits, so that pauses are short and edits meet each other."""
        return dice.choice(self.plans[: dice.choice([10, len(self.plans)])])

    def keep_editing(self):
        while not self.done.wait(EDIT_SECONDS):
            plan = self.pick(self.dice)
            edit = self.dice.choice([self._pause, self._retime, self._reword, self._run_now, self._roll_back])
            (edit if plan.is_active else self._resume)(plan)
            self.edits += 1
            # A few always wait, so that slots fall due and edits are made meanwhile.
            if len(self.inbox) > 5:
                self._review(self.inbox.popleft())

    @property
    def has_made_each_decision(self):
        return all(self.decisions[each] for each in DECISIONS)

    def pause_all(self):
        for plan in self.plans:
            if plan.is_active:
                self._pause(plan)

    def _create(self, plan):
        fields = {
            "name": plan.name,
            "prompt": plan.allow(f"Check {plan.name}"),
            "when": new_grid(self.dice),
            "agent": "safe" if plan.is_safe else "unsafe",
            "overlap": self.dice.choice(["skip", "queue"]),
            "session": self.dice.choice([None, None, None, "per_run"]),
            "max_lateness": self.dice.choice([None, None, None, "2s"]),
        }
        window, made = self._insist("POST", "/api/schedules", fields | LIMITS)
        plan.id = made["id"]
        plan.stretches.append(Stretch(fields["when"], window))
        self.plans.append(plan)

    def _pause(self, plan):
        plan.stretches[-1].ended = self._patch(plan, status="paused")

    def _resume(self, plan):
        plan.stretches.append(Stretch(plan.stretches[-1].when, self._patch(plan, status="active")))

    def _retime(self, plan):
        when = new_grid(self.dice)
        self._switch(plan, when, self._patch(plan, when=when))

    def _reword(self, plan):
        self._patch(plan, prompt=plan.allow(f"Check {plan.name}, take {len(plan.prompts)}"))

    def _run_now(self, plan):
        self._insist("POST", f"{plan.path}/run", {})

    def _roll_back(self, plan):
        revisions = self._insist("GET", f"{plan.path}/revisions")[1]["revisions"]
        if earlier := [each for each in revisions if each["status"] == "superseded"]:
            chosen = self.dice.choice(earlier)
            window, _ = self._insist("POST", f"{plan.path}/rollback", {"version": chosen["version"]})
            self._switch(plan, chosen["definition"]["when"], window)
            self.decisions["rolled back"] += 1

    def _switch(self, plan, when, window):
        plan.stretches[-1].ended = window
        plan.stretches.append(Stretch(when, window))

    def _review(self, name):
        path = f"/api/schedules/{name}"
        # There is none if the database was away when it was proposed.
        _, shown = self._insist("GET", path, may_get=404)
        if not shown.get("proposal"):
            return
        is_new = shown["status"] == "pending"
        what = "schedule" if is_new else "edit"
        moves = not is_new and shown["proposal"]["changes"].keys() != {"prompt"}
        if moves or self.decisions[f"approved {what}"] > self.decisions[f"rejected {what}"]:
            read = {"version": shown["proposal"]["version"]}
            _, answer = self._insist("POST", f"{path}/reject", read, may_get=409)
            self.decisions[f"rejected {what}"] += "detail" not in answer
        elif is_new:
            self._approve_schedule(Plan(name, shown["agent"] == "safe", shown["id"]))
        else:
            self._approve_edit(next(plan for plan in self.plans if plan.name == name), shown["proposal"])

    def _approve_schedule(self, plan):
        _, shown = self._insist("PATCH", plan.path, LIMITS)
        plan.allow(shown["prompt"])
        window = self._approve(plan, shown["proposal"]["version"])
        assert window, f"{plan.name} could not be approved"
        plan.stretches.append(Stretch(shown["when"], window))
        self.plans.append(plan)
        self.decisions["approved schedule"] += 1

    def _approve_edit(self, plan, proposal):
        prompt = plan.allow(proposal["changes"]["prompt"]["to"])
        if self._approve(plan, proposal["version"]):
            self.decisions["approved edit"] += 1
        else:
            del plan.prompts[prompt]

    def _approve(self, plan, version):
        """(sent, answered), or None if the agent changed its proposal first."""
        window, answer = self._insist("POST", f"{plan.path}/approve", {"version": version}, may_get=409)
        if "detail" not in answer:
            return window
        # An earlier try may have been committed, although its answer was 503.
        revisions = self._insist("GET", f"{plan.path}/revisions")[1]["revisions"]
        return window if (version, "current") in [(r["version"], r["status"]) for r in revisions] else None

    def _patch(self, plan, **fields):
        return self._insist("PATCH", plan.path, fields)[0]

    def _insist(self, method, path, body=None, *, may_get=None):
        """Ask until the database is there to answer. Returns (first sent, answered), and the answer."""
        sent = datetime.now(UTC)
        response = wait_until(lambda: (r := self.api.request(method, path, body)).status != 503 and r)
        is_expected = response.status < 300 or response.status == may_get
        assert is_expected, f"{method} {path} gave {response.status}: {response.text}"
        return (sent, datetime.now(UTC)), response.json

"""The real engine, stepped by hand in the test's own thread, with the agent's answers scripted."""

from scheduling.engine import tick
from scheduling.engine.claim import Claims
from scheduling.engine.record import record
from scheduling.engine.verdict import judge
from scheduling.models import Process
from scheduling.transitions.outcome import Outcome
from sessions_app.agents.protocol import Fault, Reply


class Engine:
    def __init__(self, queues=("default",), capacity=2500):
        self.process = Process.objects.register(Process.Role.WORKER, list(queues))
        self.claims = Claims(queues, capacity)

    def tick(self, silent_workers=()):
        """What beat does now."""
        while tick.fire_due(silent_workers):
            pass
        tick.miss_late_runs()
        tick.expire_held()

    def claim(self):
        runs = []
        while batch := self.claims.take(self.process.pk):
            runs += batch
        return runs

    def start(self):
        """Fire what is due, and return the runs that start."""
        self.tick()
        return self.claim()

    def answer(self, runs, text="All is well.", usage=None, cut_off=False):
        self.end([judge(run, Reply(text, usage, cut_off), run.agent.kind) for run in runs])

    def fail(self, runs, kind=Fault.RUN_FAILED, reason="It broke.", **details):
        self.end([Outcome(run, kind, reason, **details) for run in runs])

    def end(self, outcomes):
        record(outcomes, self.process.pk)
        self.claims.drop([outcome.run.pk for outcome in outcomes])

    def deliver(self, text="All is well.", **details):
        """Fire, claim and answer everything that is due."""
        runs = self.start()
        self.answer(runs, text, **details)
        return runs

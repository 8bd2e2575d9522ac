"""What happens to the processes. Faults overlap, but one worker and one beat are always left at work."""

import random
import time
from collections import Counter
from datetime import UTC, datetime
from typing import NamedTuple

from celery import Celery

# Shorter than PostgreSQL waits for an open transaction; longer; and long enough to be given up for dead.
FREEZE_SECONDS = (3, 12, 27)
# A beat that starts has to watch a dead worker afresh, so the other is spared for as long as that takes.
SPARED_SECONDS = 30


class Death(NamedTuple):
    at: datetime
    runs: list


class Faults:
    def __init__(self, cluster, seed, pace):
        self.cluster = cluster
        self.dice = random.Random(f"faults {seed}")
        self.pace = pace
        self.dealt = Counter()
        self.deaths = []
        self.mends = {}
        self.beat, self.beat_harmed_at = cluster.beats[0], 0

    def deal(self, until):
        """Go through every kind of fault, in shuffled rounds, and leave everything running."""
        first = [self.kill_worker, self.freeze_worker]  # They take longest to play out.
        rest = [self.stop_worker, self.kill_beat, self.freeze_beat, self.restart_postgres]
        rest += [self.restart_redis, self.flush_redis, self.freeze_redis, self.repeat_messages]
        if self.pace:
            for fault in first + self.dice.sample(rest, len(rest)):
                self._strike(fault)
        deck = []
        while not until():
            deck = deck or self.dice.sample(first * 2 + rest, len(first * 2 + rest))
            if self.pace:
                self._strike(deck.pop())
            else:
                time.sleep(0.2)
        while self.mends:
            self._pass(0.1)
        self.cluster.start()

    def kill_worker(self):
        """One that has runs in hand."""
        if worker := self._worker():
            worker.freeze()
            if not self._runs_of(worker.pid):
                return worker.thaw()
            pid, at = worker.pid, datetime.now(UTC)
            worker.kill()
            self.deaths.append(Death(at, self._runs_of(pid)))
            self._mend_in(1, worker, worker.start)
        return worker

    def stop_worker(self):
        if worker := self._worker():
            worker.term(wait=False)
            self._mend_in(6, worker, lambda: (worker.wait(), worker.start()))
        return worker

    def freeze_worker(self):
        return self._freeze(self._worker())

    def kill_beat(self):
        if beat := self._beat():
            beat.kill()
            self._mend_in(1, beat, beat.start)
        return beat

    def freeze_beat(self):
        return self._freeze(self._beat())

    def restart_postgres(self):
        return self.cluster.postgres.restart()

    def restart_redis(self):
        if redis := self._redis():
            redis.stop()
            self._mend_in(self.dice.uniform(0, 3), redis.process, redis.start)
        return redis

    def flush_redis(self):
        if redis := self._redis():
            redis.flush()
        return redis

    def freeze_redis(self):
        return self._redis() and self._freeze(self.cluster.redis.process, 4)

    def repeat_messages(self):
        if redis := self._redis():
            with Celery(broker=redis.url, set_as_current=False) as app:
                for _ in range(100):
                    app.send_task("meanwhile.deliver", task_id="again", queue="default", ignore_result=True)
        return redis

    def _strike(self, fault):
        """A fault that finds no victim waits for one."""
        while not fault():
            self._pass(0.2)
        self.dealt[fault.__name__] += 1
        self._pass(self.pace * self.dice.uniform(0.5, 1.5))

    def _pass(self, seconds):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            for process, (at, mend) in list(self.mends.items()):
                if at <= time.monotonic():
                    mend()
                    del self.mends[process]
            for process in self.cluster.processes:
                assert process.alive or process in self.mends, f"{process.name} ended by itself"
            time.sleep(0.05)

    def _mend_in(self, seconds, process, mend):
        self.mends[process] = (time.monotonic() + seconds, mend)

    def _freeze(self, process, seconds=None):
        if process:
            process.freeze()
            turn = self.dealt["freeze_worker"] + self.dealt["freeze_beat"]
            self._mend_in(seconds or FREEZE_SECONDS[turn % len(FREEZE_SECONDS)], process, process.thaw)
        return process

    def _worker(self):
        """The busiest of those at work, unless it is the only one."""
        listed = {pid for (pid,) in self.cluster.sql("SELECT pid FROM scheduling_process")}
        working = [each for each in self.cluster.workers if each not in self.mends and each.pid in listed]
        return max(working, key=lambda each: len(self._runs_of(each.pid))) if len(working) > 1 else None

    def _beat(self):
        if time.monotonic() - self.beat_harmed_at > SPARED_SECONDS:
            self.beat = self.dice.choice(self.cluster.beats)
        if any(beat in self.mends for beat in self.cluster.beats):
            return None
        self.beat_harmed_at = time.monotonic() + max(FREEZE_SECONDS)
        return self.beat

    def _redis(self):
        return None if self.cluster.redis.process in self.mends else self.cluster.redis

    def _runs_of(self, pid):
        query = """
            SELECT r.id FROM scheduling_run r JOIN scheduling_process p ON p.id = worker_id WHERE pid = %s
        """
        return [pk for (pk,) in self.cluster.sql(query, [pid])]

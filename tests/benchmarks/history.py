"""Give Meanwhile a past. Run in the cluster's environment, with the four sizes that `fill` takes."""

import random
import sys
import time

from tests.benchmarks import load
from tests.benchmarks.work import DAY, Work

# isort: split
from django.db import connection, transaction
from django.utils import timezone

from scheduling.models import Result, Run, Schedule, bulk
from sessions_app.models import Message
from sessions_app.text import fingerprint

WORDS = ["error", "rate", "latency", "deploy", "queue", "cache", "disk", "login", "billing", "export"]


def fill(schedules, results, unread, messages):
    """The first schedule has the long session, with a result for each turn; the rest share the others."""
    load.load(Work(schedules, rate=20, start=int(time.time()) + DAY, receiver="http://127.0.0.1:9"))
    rows = bulk.read(
        Schedule.objects.order_by("pk"), ["owner", "agent", "session", "revision", "prompt", "last_number"]
    )
    dice, now = random.Random(1), timezone.now()
    for first in range(1, results + 1, load.STEP):
        runs, told, said = [], [], []
        for pk in range(first, min(first + load.STEP, results + 1)):
            is_unread = pk > results - unread
            in_long_session = pk <= messages // 2
            # The unread are ten each of a tenth as many schedules.
            schedule = rows[0] if in_long_session else rows[pk % (unread // 10 if is_unread else schedules)]
            schedule.last_number += 1
            success = dice.random() > 0.03
            text = f"Checked ticket {pk * 7919 % 1_000_003:07d}: {' '.join(dice.choices(WORDS, k=20))}."
            both = {"owner_id": schedule.owner_id, "schedule_id": schedule.pk}
            both["status"] = "succeeded" if success else "failed"
            run = bulk.new(Run, **both, session_id=schedule.session_id, agent_id=schedule.agent_id, slots=1)
            run.number, run.trigger, run.revision_id = schedule.last_number, "manual", schedule.revision_id
            run.due_at = run.started_at = run.finished_at = now
            runs.append(run)
            result = bulk.new(Result, **both, run_id=pk, success=success, read=not is_unread, timestamp=now)
            result.summary, result.fingerprint = text, fingerprint(text)
            result.text, result.error = (text, "") if success else ("", text)
            told.append(result)
            for role, words in [("user", schedule.prompt), ("assistant", text)] * in_long_session:
                key = f"{role}{pk}"
                said.append(
                    bulk.new(Message, session_id=run.session_id, key=key, turn=pk, role=role, text=words)
                )
        with transaction.atomic():
            for batch in (runs, told, said):
                bulk.insert(batch)
    for first in range(0, schedules, load.STEP):
        bulk.update(rows[first : first + load.STEP], ["last_number"])
    if connection.vendor == "postgresql":
        # As autovacuum would have done over the months that such a past takes.
        connection.cursor().execute("VACUUM ANALYZE")


if __name__ == "__main__":
    fill(*map(int, sys.argv[1:]))

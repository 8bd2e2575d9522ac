"""Store a Work's schedules in Meanwhile's database. Run in the cluster's environment."""

import os
from datetime import timedelta
from itertools import product

import django
import time_machine

from tests.benchmarks.work import HISTORY, MODEL, Work

os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
django.setup()

from django.db.models import Max  # noqa: E402
from django.utils import timezone  # noqa: E402

from scheduling.actions.schedules.create import create  # noqa: E402
from scheduling.definition import Definition  # noqa: E402
from scheduling.models import Revision, Run, Schedule, bulk  # noqa: E402
from scheduling.timing import parse  # noqa: E402
from sessions_app.access import Actor  # noqa: E402
from sessions_app.models import Agent, Message, Session, User  # noqa: E402

STEP = 5000


def load(work):
    """The rows that the API would make, in batches, because only their firing is timed."""
    owner = User.objects.get(username="admin")
    # However long loading takes, the first slots are the ones asked for.
    now = min(timezone.now(), work.due(0) - timedelta(seconds=1))
    kind = (
        {"kind": "chat", "settings": {"url": work.url, "model": MODEL}}
        if work.chat
        else {"kind": "webhook", "settings": {"url": work.url}, "secrets": {"api_key": "s3cret"}}
    )
    agent = Agent.objects.create(owner=owner, name="bench", shared=True, **kind)
    sessions = Session.objects.bulk_create(Session(owner=owner, agent=agent) for _ in range(work.count))
    schedules, revisions, timings = [], [], {}
    for index, session in enumerate(sessions):
        due = work.local_due(index)
        if (key := (due, due.tzinfo)) not in timings:
            when = (
                f"{due.minute} {due.hour} * * *" if work.cron else {"every": "24h", "start": due.isoformat()}
            )
            timings[key] = parse(when, zone=due.tzinfo.key, now=now)
        fields = {"name": f"check_{index}", "prompt": work.prompt(index), "agent": agent.pk}
        stored = Definition(fields).with_timing(timings[key], typed_at=now).stored
        # Both tables are empty, so a schedule and its revision get the same id.
        pk = index + 1
        revision = Revision(pk=pk, schedule_id=pk, version=1, stored=stored, status="current", author="admin")
        schedule = Schedule(owner=owner, agent=agent, session=session, revision=Revision(stored={}))
        schedule.adopt(revision, now)
        schedule.next_run_at = schedule.due_after(now)
        schedules.append(schedule)
        revisions.append(revision)
    insert(schedules)
    insert(revisions)

    if work.chat:
        insert(
            [
                Message(session_id=session.pk, key=f"m{step}", turn=step // 2 + 1, role=role, text=text)
                for session, (step, (role, text)) in product(sessions, enumerate(HISTORY))
            ]
        )
        # A turn is its run's id, so the runs to come must be numbered after this history.
        while (Run.objects.aggregate(last=Max("pk"))["last"] or 0) < len(HISTORY):
            Run.objects.create(
                owner=owner, trigger="message", status="succeeded", due_at=now, finished_at=now
            )
    if work.neighbour:
        due = work.due(0).replace(microsecond=200_000)
        wanted = {"prompt": f"{due.timestamp()} neighbour", "when": {"at": due.isoformat()}}
        with time_machine.travel(now, tick=False):
            create(Actor.person(User.objects.create(username="neighbour")), wanted)


def insert(rows):
    for start in range(0, len(rows), STEP):
        bulk.insert(rows[start : start + STEP])


if __name__ == "__main__":
    load(Work.from_argument())

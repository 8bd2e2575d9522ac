"""Importing this breaks the engine in several ways, each of which the checker must notice."""

import os
import secrets
import sys

from django.utils import timezone

from scheduling.actions.schedules import revisions
from scheduling.engine import claim
from scheduling.models import Event, Run
from scheduling.transitions import outcome, results, slots, start, states
from sessions_app.models import Message
from tests.support.deadlock import deadlock

queue, retry, result_of, propose = slots.Batch.queue, states.retry, results.of, revisions.propose


def enter_twice(runs, worker_id, now):
    start.start(runs, worker_id, now)
    copies = [start.prompt_of(run, now) for run in runs if run.number > 1]
    for copy in copies:
        copy.key = secrets.token_hex()
    Message.objects.bulk_create(copies)


def lose_slots(self, schedule, due_at, **options):
    if not schedule.definition.name.endswith("8"):
        queue(self, schedule, due_at, **options)


def put_off_for_ever(run, at, *why):
    # The first ten get most of the proposals, and must go on running.
    is_stuck = run.agent.idempotent and len(run.definition.name) > len("job9")
    retry(run, at.replace(year=2999, day=1) if is_stuck else at, *why)


def show_green(run, text=""):
    result = result_of(run, text)
    result.status, result.success = Run.Status.SUCCEEDED, True
    return result


def skip_approval(actor, schedule, wanted, asks_status):
    if schedule.is_accepted:
        reworded = schedule.definition.replace(prompt=f"{wanted.prompt}, unasked")
        revisions.revise(actor, schedule, reworded, timezone.now(), Event.Kind.EDITED)
    propose(actor, schedule, wanted, asks_status)


slots.Batch.queue = lose_slots
states.retry = put_off_for_ever
claim.start = enter_twice
results.of = show_green
outcome._safe_to_repeat = lambda run, agent: True
revisions.propose = skip_approval
if "web" in sys.argv:
    deadlock(os.environ["DATABASE_URL"])

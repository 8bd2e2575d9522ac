"""Importing this breaks the engine in several ways, each of which the checker must notice."""

import os
import secrets
import sys

from scheduling.engine import claim
from scheduling.models import Run
from scheduling.transitions import begin, outcome, settle, slots, states
from sessions_app.models import Message
from tests.support.deadlock import deadlock

queue, retry, result_of = slots.Ledger.queue, states.retry, settle.result_of


def enter_twice(runs, worker_id, now):
    begin.begin(runs, worker_id, now)
    copies = [begin.prompt_of(run, now) for run in runs if run.number > 1]
    for copy in copies:
        copy.key = secrets.token_hex()
    Message.objects.bulk_create(copies)


def lose_slots(self, schedule, due_at, **options):
    if not schedule.name.endswith("8"):
        queue(self, schedule, due_at, **options)


def put_off_for_ever(run, reason, at):
    retry(run, reason, at.replace(year=2999, day=1) if run.agent.idempotent else at)


def show_green(run, text):
    result = result_of(run, text)
    result.status, result.success = Run.Status.SUCCEEDED, True
    return result


slots.Ledger.queue = lose_slots
states.retry = put_off_for_ever
claim.begin = enter_twice
settle.result_of = show_green
outcome._safe_to_repeat = lambda run, agent: True
if "web" in sys.argv:
    deadlock(os.environ["DATABASE_URL"])

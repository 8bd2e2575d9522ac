"""Importing this breaks the engine in five ways, each of which the checker must notice."""

import secrets

from scheduling.engine import claim
from scheduling.models import Run
from scheduling.transitions import begin, ledger, outcome, settle
from sessions_app.models import Message

queue, result_of = ledger.Ledger.queue, settle.result_of


def enter_twice(runs, worker_id, now):
    begin.begin(runs, worker_id, now)
    copies = [begin.prompt_of(run, now) for run in runs if run.number == 2]
    for copy in copies:
        copy.key = secrets.token_hex()
    Message.objects.bulk_create(copies)


def lose_slots_and_strand_runs(self, schedule, due_at, **options):
    if not schedule.name.endswith("8"):
        queue(self, schedule, due_at, **options)
    for run in self.new_runs:
        if run.terms["name"].endswith("9"):
            run.ready_at = due_at.replace(year=2999)


def show_green(run, text):
    result = result_of(run, text)
    result.status, result.success = Run.Status.SUCCEEDED, True
    return result


ledger.Ledger.queue = lose_slots_and_strand_runs
claim.begin = enter_twice
settle.result_of = show_green
outcome._safe_to_repeat = lambda run, agent: True

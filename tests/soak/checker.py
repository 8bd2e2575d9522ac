"""Compare what was asked for with the database and with what the agent received.

It imports nothing of Meanwhile's, and works out the slots by its own arithmetic.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from .agent import ANSWERING

RECOVERY_SECONDS = 30


class Evidence(NamedTuple):
    plans: list
    calls: dict
    deaths: list
    stuck: list
    deadlocks: list
    runs: list  # Each with its schedule's uid, and its revision's prompt, status and authorship.
    results: list
    messages: list


class Report(NamedTuple):
    breaches: dict
    figures: dict


def check(evidence):
    rows = grouped(evidence.runs, lambda run: run.uid)
    recoveries = list(recovery_seconds(evidence))
    found = {
        "a slot unaccounted for": [each for plan in evidence.plans for each in slots(plan, rows[plan.id])],
        "a prompt not once in its session": prompts(evidence),
        "a call that matches no run": strays(evidence),
        "a prompt that no person made or approved": unapproved(evidence),
        "an unsafe call repeated": repeats(evidence),
        "two turns at once": [each for runs in rows.values() for each in overlaps(runs)],
        "a wrong result": results(evidence),
        "a run stuck": evidence.stuck,
        "a deadlock": evidence.deadlocks,
        "a slow recovery": [f"{seconds:.1f} s" for seconds in recoveries if seconds > RECOVERY_SECONDS],
    }
    statuses = Counter()
    for run in evidence.runs:
        statuses[run.status] += run.slots
    figures = {
        "Slots": statuses.total(),
        "Slots by status": dict(statuses.most_common()),
        "Firings": sum(bool(run.started_at) for run in evidence.runs),
        "Calls received": sum(map(len, evidence.calls.values())),
        "Attempts lost with a worker": sum(
            attempt["outcome"] == "lost" for run in evidence.runs for attempt in run.past_attempts
        ),
        "Recoveries, in seconds": sorted(round(seconds, 1) for seconds in recoveries),
    }
    return Report({kind: listed for kind, each in found.items() if (listed := list(each))}, figures)


def grouped(rows, key):
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups


def due_slots(plan):
    """Those that were certainly due, and those that may have been, as an edit was under way."""
    certain, possible = set(), set()
    for stretch in plan.stretches:
        slot = stretch.start
        while slot <= stretch.ended[1]:
            if slot >= stretch.began[0]:
                possible.add(slot)
            if stretch.began[1] < slot < stretch.ended[0]:
                certain.add(slot)
            slot += stretch.step
    return sorted(certain), sorted(possible)


def slots(plan, runs):
    certain, possible = due_slots(plan)
    spans = sorted((run.due_at, run.last_due_at or run.due_at, run.slots) for run in runs if run.slots)
    covered = set()
    for first, last, count in spans:
        least, most = (due[bisect_left(due, first) : bisect_right(due, last)] for due in (certain, possible))
        covered.update(least)
        if not (len(least) <= count <= len(most) and {first, last} <= {*most}):
            yield f"{plan.name} counts {count} from {first} to {last}; {len(least)} to {len(most)} were due"
    for before, after in pairwise(spans):
        if before[1] >= after[0]:
            yield f"{plan.name} counts {after[0]} twice"
    for slot in sorted({*certain} - covered):
        yield f"{plan.name} has nothing for {slot}"


def prompts(evidence):
    entered = grouped((each for each in evidence.messages if each.role == "user"), lambda each: each.turn)
    for run in evidence.runs:
        key = f"msg_{run.uid}_{run.number}"
        found = [(each.session_id, each.key, each.text) for each in entered.pop(run.id, [])]
        if found != [(run.session_id, key, run.prompt)] * bool(run.started_at):
            yield f"{key} is {run.status}, and its session has {found}"
    yield from (f"{each.key} has no run" for messages in entered.values() for each in messages)


def strays(evidence):
    runs = {run.message_id: run for run in evidence.runs if run.started_at}
    for key, calls in evidence.calls.items():
        if (run := runs.get(key)) is None or len(calls) > len(run.past_attempts):
            yield f"{key} arrived {len(calls)} times, with attempts {run and run.past_attempts}"
            continue
        for payload in (call.payload for call in calls):
            sent = (payload["prompt"], payload["session"], datetime.fromisoformat(payload["due_at"]))
            if sent != (run.prompt, run.session_id, run.due_at):
                yield f"{key} arrived as {payload}"


def unapproved(evidence):
    """By the owner's own notes, and then by what the database says of each run's revision."""
    allowed = {plan.name: plan.prompts for plan in evidence.plans}
    for key, calls in evidence.calls.items():
        for payload, _, arrived in calls:
            since = allowed.get(payload["schedule"], {}).get(payload["prompt"])
            if since is None or arrived < since:
                yield f"{key} brought {payload['prompt']!r} at {arrived}, allowed since {since}"
    for run in evidence.runs:
        is_accepted = run.revision_status in {"current", "superseded"}
        if run.started_at and not (is_accepted and (run.approved_by or not run.by_agent)):
            yield f"{run.message_id} ran a {run.revision_status} revision by {run.author}"


def repeats(evidence):
    """Only an agent that said it was busy has certainly not acted."""
    unsafe = {plan.name for plan in evidence.plans if not plan.is_safe}
    for key, calls in evidence.calls.items():
        if calls[0].payload["schedule"] in unsafe and any(call.mood != "busy" for call in calls[:-1]):
            yield f"{key} met {[call.mood for call in calls]}"


def overlaps(runs):
    turns = sorted((run for run in runs if run.started_at), key=lambda run: run.started_at)
    for before, after in pairwise(turns):
        if before.finished_at is None or before.finished_at > after.started_at:
            yield f"{after.message_id} started during {before.message_id}"


def results(evidence):
    told = grouped(evidence.results, lambda result: result.run_id)
    for run in evidence.runs:
        found = [(result.status, result.success, result.slots) for result in told[run.id]]
        wanted = run.status in {"succeeded", "failed", "interrupted", "missed"}
        if found != [(run.status, run.status == "succeeded", run.slots or 1)] * wanted:
            yield f"run {run.id} is {run.status}, with results {found}"
        elif run.status == "succeeded":
            moods = {call.mood for call in evidence.calls.get(run.message_id, [])}
            if not (moods & ANSWERING and told[run.id][0].text.startswith(f"{run.message_id} ")):
                yield f"{run.message_id} met {moods}, and succeeded with {told[run.id][0].text!r}"
        elif "could not be stored" in run.reason:
            yield f"{run.message_id} lost its reply: {run.reason}"


def recovery_seconds(evidence):
    """For each killed worker that had runs: from the kill until the last of them was taken back."""
    runs = {run.id: run for run in evidence.runs}
    for death in evidence.deaths:
        attempts = [attempt for pk in death.runs for attempt in runs[pk].past_attempts]
        ends = [
            datetime.fromisoformat(attempt["finished_at"])
            for attempt in attempts
            if datetime.fromisoformat(attempt["started_at"]) <= death.at
        ]
        if ends:
            yield (max(ends) - death.at).total_seconds()

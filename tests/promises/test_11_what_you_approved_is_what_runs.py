from datetime import UTC, datetime
from functools import partial

import pytest

from tests.support.cluster import wait_until

from .job import IDLE, Job, when

READ, UNREAD = "What the owner read", "What the owner never saw"


def propose(rig, job, prompt):
    """The version that then waits."""
    return rig.proposer.patch(job.path, prompt=prompt)["proposal"]["version"]


def answer(rig, job, verb, version):
    return rig.api.request("POST", f"{job.path}/{verb}", {"version": version}).status


def sent_now(job):
    """The prompt that reaches the agent if the schedule is run."""
    job.in_call()
    job.ended()
    return job.hook.payloads[-1]["prompt"]


def sent_next(job):
    """The prompt of a slot that has yet to fall due."""
    now = datetime.now(UTC)
    return wait_until(lambda: [each["prompt"] for each in job.hook.payloads if when(each) > now])[0]


def test_a_schedule_goes_on_as_it_was_until_an_edit_is_approved_and_a_rejected_one_never_runs(rig):
    job = rig.job("every 1s")

    rejected = propose(rig, job, UNREAD)
    assert sent_next(job) == job.made["prompt"]
    assert answer(rig, job, "reject", rejected) == 200
    assert [answer(rig, job, verb, rejected) for verb in ("approve", "rollback")] == [409, 409]
    assert rig.proposer.over_mcp("update_schedule", name=job.name, prompt=READ).status == 200
    version = job.read()["proposal"]["version"]
    assert rig.proposer.request("POST", f"{job.path}/approve", {"version": version}).status == 403
    assert sent_next(job) == job.made["prompt"]

    assert answer(rig, job, "approve", version) == 200
    assert sent_next(job) == READ
    assert answer(rig, job, "rollback", job.made["version"]) == 200
    assert sent_next(job) == job.made["prompt"]
    job.stop_and_account()
    assert {payload["prompt"] for payload in job.hook.payloads} == {job.made["prompt"], READ}


def test_a_new_schedule_waits_for_approval_and_a_rejected_one_cannot_be_started(rig):
    regular = rig.job("every 1s")
    start = datetime.now(UTC).isoformat()
    fields = {"agent": regular.name, "when": {"every": "1s", "start": start}}
    wanted, unwanted = (
        Job(rig.api, rig.proposer.post("/api/schedules", fields, prompt=prompt), regular.hook)
        for prompt in (READ, UNREAD)
    )

    regular.wait_for("succeeded", len(regular.runs("succeeded")) + 2)
    assert wanted.runs() == unwanted.runs() == []
    assert answer(rig, unwanted, "reject", unwanted.made["proposal"]["version"]) == 200
    assert rig.api.request("POST", f"{unwanted.path}/run").status == 409
    assert rig.api.request("PATCH", unwanted.path, {"when": "every 1s", "status": "active"}).status == 409
    assert answer(rig, wanted, "approve", wanted.made["proposal"]["version"]) == 200

    wanted.wait_for("succeeded")
    assert unwanted.runs() == []
    assert {payload["prompt"] for payload in regular.hook.payloads} == {regular.made["prompt"], READ}


def test_a_crash_in_the_middle_of_an_approval_leaves_the_proposal_waiting(rig):
    job = rig.job(IDLE)
    version = propose(rig, job, READ)

    def approve_in_vain():
        with pytest.raises(ConnectionError):
            answer(rig, job, "approve", version)

    with rig.during("changing", approve_in_vain) as process:
        process.kill()
    rig.revive()

    assert job.read()["proposal"]["version"] == version
    assert sent_now(job) == job.made["prompt"]
    assert [answer(rig, job, "approve", version) for _ in range(2)] == [200, 409]
    assert sent_now(job) == READ


def test_an_edit_behind_an_approval_is_a_new_proposal(rig):
    job = rig.job(IDLE)
    version = propose(rig, job, READ)
    approve = partial(rig.api.post, f"{job.path}/approve", version=version)

    rig.race("changing", partial(propose, rig, job, UNREAD), first=approve)

    assert job.read()["proposal"]["changes"] == {"prompt": {"from": READ, "to": UNREAD}}
    assert sent_now(job) == READ


@pytest.mark.parametrize("verb", ["approve", "reject"])
def test_an_answer_behind_an_edit_is_refused_because_it_was_for_another_version(rig, verb):
    hook = rig.job(IDLE)
    made = rig.proposer.post("/api/schedules", prompt=READ, when=IDLE, agent=hook.name)
    job, statuses = Job(rig.api, made, hook.hook), []

    rig.race(
        "changing",
        lambda: statuses.append(answer(rig, job, verb, made["proposal"]["version"])),
        first=partial(propose, rig, job, UNREAD),
    )

    assert statuses == [409]
    assert (job.read()["status"], job.read()["prompt"]) == ("pending", UNREAD)
    assert rig.api.request("POST", f"{job.path}/run").status == 409

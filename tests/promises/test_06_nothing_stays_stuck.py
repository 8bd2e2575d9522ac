"""The 30 s bound on recovery is measured by `make soak`. tests/engine/test_watch.py counts its seconds."""

import time
from functools import partial

from scheduling.engine.recover import DEAD_AFTER
from tests.support.webhook import Hang

from .job import IDLE, SAFE, Gate, outcomes
from .rig import only_scaled


def test_a_timeout_or_a_cancel_stops_the_call_and_the_next_slot_fires(rig):
    slow = rig.job("every 1s", [Hang(), "Done."], timeout="2s")
    unwanted = rig.job(IDLE, Hang())

    rig.api.post(f"/api/runs/{unwanted.in_call()['id']}/cancel")

    assert [run["status"] for run in unwanted.ended()] == ["cancelled"]
    slow.wait_for("succeeded")
    assert "timed out after 2s" in slow.runs("interrupted")[0]["reason"]
    for job in (slow, unwanted):
        rig.wait_until(lambda job=job: job.hook.requests[0].abandoned)
        assert job.hook.most_open == 1
    slow.stop_and_account()


def test_sigterm_lets_calls_finish_for_the_grace_period_and_releases_the_rest(rig, monkeypatch):
    finishing = rig.job(IDLE, gate := Gate())
    worker = rig.worker_of(finishing.in_call())

    worker.term(wait=False)
    time.sleep(1)  # Time to cut the call off, if it is going to.
    gate.set()
    assert worker.wait() == 0

    with monkeypatch.context() as patch:
        patch.setitem(rig.env, "MEANWHILE_GRACE_SECONDS", "1")
        for worker in rig.workers:
            worker.restart()
    rig.revive()
    safe = rig.job(IDLE, [Hang(), "Done."], agent=SAFE)
    unsafe = rig.job("every 1s", [Hang(), "Done."])
    safe.in_call()
    unsafe.hook.wait_for(1)
    for worker in rig.workers:
        worker.term(wait=False)

    assert {worker.wait() for worker in rig.workers} == {0}
    assert not rig.sql("SELECT id FROM scheduling_process WHERE role = 'worker'")
    rig.start()
    assert [outcomes(run) for run in finishing.ended()] == [["succeeded"]]
    assert [outcomes(run) for run in safe.ended()] == [["released", "succeeded"]]
    assert [outcomes(run) for run in unsafe.runs("interrupted")] == [["released"]]
    unsafe.carries_on()
    unsafe.stop_and_account()


def test_a_write_behind_recovery_is_refused(rig):
    job = rig.job(IDLE, ["Too late.", "In time."], agent=SAFE)

    with rig.during("answered", job.run_now) as worker:
        rig.recover(worker)

    assert [outcomes(run) for run in job.ended()] == [["lost", "succeeded"]]
    assert [result["text"] for result in job.results()] == ["In time."]
    assert [message["text"] for message in job.said("assistant")] == ["In time."]


def test_recovery_behind_a_write_changes_nothing(rig):
    job = rig.job(IDLE, gate := Gate(), agent=SAFE)
    worker = rig.worker_of(job.in_call())

    rig.race("storing", partial(rig.recover, worker), first=gate.set)

    assert [outcomes(run) for run in job.ended()] == [["succeeded"]]
    assert len(job.hook.requests) == len(job.results()) == 1


@only_scaled
def test_a_frozen_worker_that_wakes_stops_the_call_that_was_taken_from_it(rig):
    job = rig.job(IDLE, [Hang(), "Done."], agent=SAFE)
    worker = rig.worker_of(job.in_call())

    worker.freeze()
    rig.recover(worker)
    job.wait_for("succeeded")
    worker.thaw()

    rig.wait_until(lambda: job.hook.requests[0].abandoned)
    rig.wait_ready(worker)
    assert [outcomes(run) for run in job.runs()] == [["lost", "succeeded"]]


@only_scaled
def test_a_database_outage_makes_no_worker_look_dead_and_loses_no_answer(rig):
    answering = rig.job(IDLE, gate := Gate())
    regular = rig.job("every 1s")
    answering.in_call()
    heartbeats = rig.heartbeats()

    rig.postgres.stop()
    gate.set()
    time.sleep(DEAD_AFTER + 1)
    rig.postgres.start()

    rig.wait_until(lambda: rig.api.request("GET", answering.path).status == 200)
    assert [outcomes(run) for run in answering.ended()] == [["succeeded"]]
    regular.carries_on()
    assert "missed" in [row["status"] for row in regular.stop_and_account()]
    assert rig.heartbeats() == heartbeats

import time
from datetime import UTC, datetime, timedelta

from tests.support.webhook import Hang

from .job import ONCE, when
from .rig import only_scaled

SECOND = timedelta(seconds=1)


def assert_one_catch_up(job, down, up):
    """Of the slots between those times only the last may run, and a late run follows those that didn't."""
    rows = job.stop_and_account()
    assert len([row for row in rows if down < when(row) < up and row["started_at"]]) <= 1
    missed = next(
        row for row in rows if row["status"] == "missed" and when(row) + row["slots"] * SECOND > down
    )
    assert next(row for row in rows if row["started_at"] and when(row) > when(missed))["late"]
    assert job.digest()["counts"]["missed"] >= missed["slots"]


def test_a_restart_after_sigkill_catches_up_once_and_repeats_nothing(rig):
    daily = rig.job("every 1d starting in 1s")
    done = rig.job(ONCE)
    cut_off = rig.job("every 1s", [Hang(), "Done."])
    for job in (daily, done):
        job.wait_for("succeeded")
    cut_off.hook.wait_for(1)
    waiting = rig.job(ONCE)

    rig.kill()
    down = datetime.now(UTC)
    time.sleep(2)
    up = datetime.now(UTC)
    rig.revive()

    cut_off.carries_on()
    assert next(run for run in cut_off.runs() if run["started_at"])["status"] == "interrupted"
    assert_one_catch_up(cut_off, down, up)
    assert [when(run) for run in waiting.ended()] == [when(waiting.made, "next_run_at")]
    for job in (daily, done):
        assert len(job.runs()) == len(job.hook.requests) == 1


@only_scaled
def test_with_only_the_workers_down_a_newer_slot_takes_the_place_of_the_one_that_waits(rig):
    for worker in rig.workers:
        worker.freeze()
    down = datetime.now(UTC)
    job = rig.job("every 1s")
    ending = rig.job("every 1s", ends={"after": "3s"})
    rig.wait_until(lambda: ending.read()["next_run_at"] is None)
    up = datetime.now(UTC)

    for worker in rig.workers:
        worker.thaw()

    job.carries_on()
    assert_one_catch_up(job, down, up - SECOND)
    *missed, last = ending.ended()
    assert {row["status"] for row in missed} == {"missed"}
    assert (last["status"], last["late"]) == ("succeeded", True)
    assert when(last) > when(ending.made["ends"], "at") - SECOND


@only_scaled
def test_slots_fire_while_redis_is_frozen_or_away_and_workers_listen_again_afterwards(rig):
    job = rig.job("every 1s")

    # A beat that starts with no broker has yet to make its first connection, for housekeeping.
    for fault in (rig.redis.process.freeze, rig.redis.process.kill, rig.beats[0].restart):
        fault()
        since = datetime.now(UTC) + SECOND
        rig.wait_until(lambda since=since: [run for run in job.runs("succeeded") if when(run) > since])
    job.wait_for("succeeded", len(job.runs("succeeded")) + 3)
    rig.redis.start()

    with rig.redis.client() as redis:
        rig.wait_until(lambda: sum(each["cmd"] == "brpop" for each in redis.client_list()) == 2)
    job.carries_on()
    job.stop_and_account()

import time
from datetime import UTC, datetime
from functools import partial

from .job import IDLE, ONCE, when

PAUSE = {"status": "paused"}
REWORD = {"prompt": "Do it anew"}


def test_an_edit_behind_a_firing_leaves_that_run_its_prompt(rig):
    job = rig.job(IDLE)

    rig.race("firing", partial(job.edit, **REWORD), first=partial(job.edit, when=ONCE))

    assert [(run["status"], run["slots"]) for run in job.ended()] == [("succeeded", 1)]
    assert [payload["prompt"] for payload in job.hook.payloads] == [job.made["prompt"]]


def test_a_pause_behind_a_firing_leaves_that_slot_its_row(rig):
    job = rig.job("every 1s")

    rig.race("firing", partial(job.edit, **PAUSE))

    assert job.stop_and_account()
    assert len(job.hook.requests) == len(job.runs("succeeded"))
    assert job.read()["next_run_at"] is None


def test_a_slot_that_falls_due_behind_an_edit_has_the_new_prompt(rig):
    job = rig.job("every 1s")

    with rig.during("changing", partial(job.edit, **REWORD)):
        changed = datetime.now(UTC)
        time.sleep(1.1)

    later = rig.wait_until(lambda: [each for each in job.hook.payloads if when(each) > changed])
    assert later[0]["prompt"] == REWORD["prompt"]
    job.stop_and_account()


def test_slots_that_pass_behind_a_pause_are_not_due(rig):
    job = rig.job("every 1s")

    with rig.during("changing", partial(job.edit, **PAUSE)):
        paused = datetime.now(UTC)
        time.sleep(1.1)
    resumed = datetime.now(UTC)
    job.edit(status="active")

    rig.wait_until(lambda: [run for run in job.runs() if when(run) > resumed])
    assert not [run for run in job.runs() if paused < when(run) < resumed]


def test_schedules_that_fall_due_while_others_are_added_and_edited_all_fire(rig):
    jobs, edited = [], rig.job(IDLE)

    while len(jobs) < 8 or not jobs[4].hook.requests:
        jobs.append(rig.job(ONCE))
        edited.edit(prompt=f"Take {len(jobs)}")
        jobs[len(jobs) // 2].edit(title=f"Take {len(jobs)}")
        time.sleep(0.1)

    for job in jobs:
        (run,) = job.ended()
        assert (run["status"], run["late"]) == ("succeeded", False)
        assert when(run) == when(job.made, "next_run_at")

from functools import partial

import pytest
from celery import Celery

from .job import IDLE, ONCE, SAFE, Gate, outcomes
from .rig import only_scaled

# For a crash at each step: how the attempts end, and how many reach the agent.
CRASHES = {
    "firing": (["succeeded"], 1),
    "fired": (["succeeded"], 1),
    "claiming": (["succeeded"], 1),
    "claimed": (["lost", "succeeded"], 1),
    "answered": (["lost", "succeeded"], 2),
    "storing": (["lost", "succeeded"], 2),
    "stored": (["succeeded"], 1),
}


@pytest.mark.parametrize("step", CRASHES)
def test_a_crash_at_any_step_leaves_one_run_one_prompt_and_one_result(rig, step):
    attempts, calls = CRASHES[step]
    # Workers look for runs by themselves, so at "fired" one may be under way: they are kept out of it.
    job = rig.job(IDLE, "Done.", agent=SAFE | ({"queue": "unread"} if step == "fired" else {}))

    with rig.during(step, partial(job.edit, when=ONCE)) as process:
        process.kill()
    rig.revive()
    rig.api.patch(f"/api/agents/{job.name}", queue="default")

    (run,) = job.ended()
    key = f"msg_{job.made['id']}_1"
    assert outcomes(run) == attempts
    assert [request.headers["webhook-id"] for request in job.hook.requests] == [key] * calls
    assert [message["id"] for message in job.said("user")] == [key]
    assert [message["text"] for message in job.said("assistant")] == ["Done."]
    assert [result["text"] for result in job.results()] == ["Done."]
    assert job.read()["status"] == "completed"


@only_scaled
def test_a_broker_that_repeats_itself_repeats_no_prompt(rig):
    job = rig.job(IDLE, gate := Gate())

    with Celery(broker=rig.redis.url, set_as_current=False) as app, rig.redis.client() as redis:
        for act in (job.in_call, gate.set):
            act()
            for _ in range(50):
                app.send_task("meanwhile.deliver", task_id="again", queue="default", ignore_result=True)
            rig.wait_until(lambda: not redis.llen("default"))

    assert [outcomes(run) for run in job.ended()] == [["succeeded"]]
    assert len(job.hook.requests) == len(job.said("user")) == len(job.results()) == 1


def test_a_prompt_enters_only_the_session_that_asked_for_it(rig):
    mine, other = (rig.api.post("/api/sessions", agent="reminder")["id"] for _ in range(2))
    job = rig.job(IDLE, session=mine)

    job.run_now()

    job.wait_for("succeeded")
    assert job.hook.payloads[0]["session"] == mine
    assert [message["text"] for message in job.said("user")] == [job.made["prompt"]]
    assert "user" not in [each["role"] for each in rig.api.get(f"/api/sessions/{other}/messages")["messages"]]

from tests.support.webhook import Respond

from .job import IDLE, Gate


def test_a_row_that_no_longer_parses_is_paused_and_the_rest_fire(rig):
    good = rig.job("every 1s")
    rules = {
        "Mars/Olympus": {"zone": "Mars/Olympus", "cron": "* * * * *"},
        "61": {"zone": "UTC", "cron": "61 * * * *"},
    }
    bad = {cause: rig.job(IDLE) for cause in rules}

    for cause, job in bad.items():
        rig.tamper(job, timing=rules[cause], timezone=rules[cause]["zone"])
        rig.sql("UPDATE scheduling_schedule SET next_run_at = created_at WHERE name = %s", [job.name])

    for cause, job in bad.items():
        rig.wait_until(lambda job=job: job.read()["status"] == "paused")
        assert cause in job.read()["status_reason"]
        assert job.digest()["trouble"]
    good.carries_on()
    good.stop_and_account()


def test_odd_and_oversized_replies_harm_none_of_those_that_arrive_with_them(rig):
    replies = {
        "plain": "Done.",
        "nul": Respond(body=b"a\0b"),
        "surrogate": Respond(body=rb'{"text": "a\ud800b"}', headers={"Content-Type": "application/json"}),
        "longest": Respond(body=b"x" * 1_000_000),
        "oversized": Respond(body=b"x" * 1_000_001),
    }
    gates = {kind: Gate(reply) for kind, reply in replies.items()}
    jobs = {kind: rig.job(IDLE, gate) for kind, gate in gates.items()}
    for job in jobs.values():
        job.in_call()

    for gate in gates.values():
        gate.set()

    results = {kind: rig.wait_until(job.results)[0] for kind, job in jobs.items()}
    assert "over the limit" in results.pop("oversized")["error"]
    assert {kind: result["text"] for kind, result in results.items()} == {
        "plain": "Done.",
        "nul": "a\ufffdb",
        "surrogate": "a\ufffdb",
        "longest": "x" * 1_000_000,
    }

from tests.support.webhook import Respond

from .job import IDLE


def test_an_empty_reply_or_an_error_object_reaches_the_digest_as_a_failure(rig):
    jobs = [rig.job(IDLE, reply) for reply in ({"text": " "}, Respond(200), {"error": "No such table"})]

    for job in jobs:
        job.run_now()

    for job in jobs:
        assert [run["status"] for run in job.ended()] == ["failed"]
        assert [result["success"] for result in job.results()] == [False]
        assert job.digest()["trouble"]
    assert "No such table" in rig.api.get("/api/digest")["text"]


def test_three_permanent_failures_pause_a_schedule_and_an_outage_never_does(rig):
    refused = rig.job(IDLE, Respond(401))
    unreachable = rig.job(IDLE, retry={"attempts": 1})
    unreachable.hook.stop()

    for count in (1, 2, 3):
        assert refused.read()["status"] == "active"
        for job in (refused, unreachable):
            job.run_now()
        for job in (refused, unreachable):
            job.wait_for("failed", count)

    assert refused.read()["status"] == "paused"
    assert "refused the key" in refused.digest()["text"]
    assert unreachable.read()["status"] == "active"
    assert unreachable.digest()["counts"] == {"failed": 3}

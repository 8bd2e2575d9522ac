from tests.support.cluster import MEANWHILE, wait_until
from tests.support.newcomer import assert_runs_a_schedule
from tests.support.webhook import WebhookServer


def test_plain_celery_runs_a_schedule(make_cluster):
    cluster = make_cluster("scaled", beats=0, workers=0, start=False)
    for role in ("worker", "beat"):
        cluster.add("-A", "config", role, program=MEANWHILE.with_name("celery"))
    assert_runs_a_schedule(cluster.start().api)
    assert cluster.term() == [0, 0, 0]
    assert "Traceback" not in cluster.logs()


def test_a_worker_runs_only_the_agents_of_its_queues(make_cluster):
    cluster = make_cluster("scaled")
    with WebhookServer() as hook:
        cluster.api.post("/api/agents", name="big", kind="webhook", url=hook.url, queue="gpu")
        cluster.api.post("/api/schedules", name="big", prompt="Think", when="every 1h", agent="big")
        cluster.api.post("/api/schedules/big/run")
        assert_runs_a_schedule(cluster.api)
        assert hook.requests == []
        cluster.add("worker", "--queue", "other", "--queue", "gpu").start()
        wait_until(lambda: cluster.api.get("/api/schedules/big/results")["results"])

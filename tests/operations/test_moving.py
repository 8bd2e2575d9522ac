"""A backup taken under load, restored on the other database, with real processes."""

import gzip
import json
from collections import Counter

import pytest
from standardwebhooks import Webhook

from tests.support import template
from tests.support.cluster import wait_until
from tests.support.services import shared_postgres
from tests.support.webhook import Respond, WebhookServer

SCHEDULES = 20
KEY = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"


@pytest.fixture
def empty(make_cluster):
    """A cluster whose database has not even tables."""
    databases = []

    def make(mode):
        cluster = make_cluster(mode, start=False)
        if mode == "embedded":
            (cluster.home / template.SQLITE).unlink()
        else:
            databases.append(shared_postgres().fresh_database())
            cluster.env["DATABASE_URL"] = databases[-1]
        return cluster

    yield make
    for url in databases:
        shared_postgres().drop(url)


@pytest.mark.parametrize(("source", "target"), [("embedded", "scaled"), ("scaled", "embedded")])
def test_it_restores_whole_and_goes_on_firing_with_no_repeats(make_cluster, empty, tmp_path, source, target):
    old, new, file = make_cluster(source), empty(target), tmp_path / "backup"

    def each_fires_again():
        seen = len(hook.requests)
        wait_until(lambda: len({payload["schedule"] for payload in hook.payloads[seen:]}) == SCHEDULES)

    with WebhookServer(Respond(body="Done", delay=0.5)) as hook:
        old.api.post("/api/agents", name="hook", kind="webhook", url=hook.url, api_key=KEY)
        for number in range(SCHEDULES):
            old.api.post("/api/schedules", name=f"s{number}", prompt="Go", when="every 1s", agent="hook")
        each_fires_again()
        old.command("backup", file)
        each_fires_again()
        old.kill()

        new.command("restore", file, env={"MEANWHILE_OLD_SECRET_KEY": (old.home / "secret_key").read_text()})
        with gzip.open(file) as stream:
            backed_up = json.loads(stream.readline())["tables"]
        for table in ["scheduling.run", "scheduling.result", "sessions_app.message"]:
            query = f"SELECT count(*) FROM {table.replace('.', '_')} WHERE id <= %s"
            [(count,)] = new.sql(query, [backed_up[table]["last_id"]])
            assert count == backed_up[table]["rows"]
        new.api.token = old.token
        new.start()
        each_fires_again()
        assert new.api.get("/api/schedules", status="active")["total"] == SCHEDULES
        new.kill()

    assert max(Counter(payload["id"] for payload in hook.payloads).values()) == 1
    assert max(Counter((payload["schedule"], payload["due_at"]) for payload in hook.payloads).values()) == 1
    assert Webhook(KEY).verify(hook.requests[-1].body, dict(hook.requests[-1].headers))
    assert old.home.joinpath("secret_key").read_text() != new.home.joinpath("secret_key").read_text()

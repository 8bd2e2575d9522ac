"""What holds for every call."""

import pytest
from django.db import IntegrityError, OperationalError, connection

from scheduling.models import Process, Schedule
from tests.api.client import Api

NEW = b'{"prompt": "Check", "when": "every 10m", "inputs": %s}'


def failing(error, statement=""):
    def execute(run, sql, *rest):
        if sql.startswith(statement):
            raise error
        return run(sql, *rest)

    return connection.execute_wrapper(execute)


@pytest.mark.parametrize("content_type", ["", "application/x-www-form-urlencoded", "text/plain"])
def test_json_is_read_and_written_whatever_the_headers_say(api, content_type):
    body = NEW % '"a=é&b"'.encode()

    made = api.post("/api/schedules", body, content_type=content_type, headers={"Accept": "text/html"})

    assert made["inputs"] == "a=é&b"


def test_an_empty_form_changes_nothing(api):
    made = api.post("/api/channels", {"name": "team", "url": "json://127.0.0.1:9/never", "shared": True})

    form = {"CONTENT_TYPE": "application/x-www-form-urlencoded"}
    assert api.send("PATCH", "/api/channels/team", b"", 200, **form) == made


def test_a_name_may_hold_dots(api):
    assert api.schedule("report.json") == api.get("/api/schedules/report.json")


def test_a_trailing_slash_is_tolerated_without_a_redirect(api):
    api.post("/api/schedules/", {"name": "errors", "prompt": "Check", "when": "hourly"})

    assert api.get("/api/schedules/errors/") == api.get("/api/schedules/errors")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"{'prompt': 1}", "not JSON"),
        (b"prompt=Check", "not JSON"),
        (b'{"prompt": "\xff"}', "not JSON"),
        (b"[]", "JSON object"),
        (b"", "prompt: This field is required"),
        (b'{"promt": "Check"}', "Did you mean 'prompt'?"),
        (NEW % b"NaN", "inputs: Must not hold NaN"),
        (NEW % b"[1e999]", "inputs: Must not hold NaN"),
        (NEW % b'{"a\\u0000": 1}', "inputs: Must not hold NUL"),
        (b'{"\\ud800": "\\ud800"}', "surrogate"),
        (NEW % (b"9" * 30), "inputs: Must be plain JSON"),
        (NEW % (b"9" * 5000), "not JSON"),
        (NEW % (b"[" * 500 + b"]" * 500), "inputs: Must be nested at most 32 levels deep."),
        (NEW % (b"[" * 100_000 + b"]" * 100_000), "nested more than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_body_is_refused_with_the_cause_and_stores_nothing(api, body, cause):
    assert cause in api.post("/api/schedules", body, 400)["detail"]
    assert not Schedule.objects.exists()


def test_a_large_body_is_refused(api):
    assert "1,048,576 bytes" in api.post("/api/schedules", NEW % (b" " * 2**20), 413)["detail"]


@pytest.mark.parametrize(
    "query",
    ["limt=5", "limit=0", "limit=501", "limit=x", "limit=1&limit=2", "cursor=x", "cursor=1.2", "%00=1"],
)
def test_a_bad_parameter_is_refused(api, query):
    assert len(api.get(f"/api/schedules?{query}", 400)["fields"]) == 1


@pytest.mark.parametrize(
    "path",
    ["/api", "/api/nothing", "/api/schedules/a/b/c", "/api/schedules/%00", "/api/agents/%00", "/api/runs/²"]
    + [f"/api/{things}/{'9' * 30}" for things in ("runs", "results", "sessions")],
)
def test_what_is_not_there_is_a_404(api, path):
    api.get(path, 404)


def test_a_wrong_method_is_a_405_that_lists_the_right_ones(api):
    api.delete("/api/digest", 405)
    assert api.response["Allow"] == "GET, HEAD"
    Api().send("OPTIONS", "/api/schedules", b"", 405)
    api.post("/api/schema", status=405)
    api.post("/api/nothing", status=404)


@pytest.mark.parametrize(
    ("error", "status"), [(IntegrityError("UNIQUE"), 409), (OperationalError("disk is full"), 503)]
)
def test_a_lost_race_or_a_full_disk_stores_nothing(api, error, status):
    with failing(error, 'INSERT INTO "scheduling_event"'):
        api.post("/api/schedules", NEW % b"1", status)

    assert not Schedule.objects.exists()


def test_a_database_outage_is_a_503(api):
    with failing(OperationalError("connection refused")):
        api.get("/api/me", 503)
        assert api.get("/healthz", 503)["database"] is False


def test_health_needs_a_living_beat_and_worker_and_no_token(db, clock):
    nobody = Api()
    Process.objects.register("beat")
    assert "No worker" in nobody.get("/healthz", 503)["detail"]

    Process.objects.register("worker")
    assert nobody.get("/healthz")["ok"]

    clock.shift(60)
    assert "No beat" in nobody.get("/healthz", 503)["detail"]

import pytest

from scheduling.actions import results
from scheduling.models import Result
from sessions_app.access import Actor
from tests.factories import UserFactory


@pytest.fixture(autouse=True)
def history(api, engine, clock):
    """`disk` succeeded, and then `errors` failed."""
    api.schedule("disk", "every 10m")
    api.schedule("errors", "every 15m")
    clock.shift(600)
    engine.deliver("Half full.")
    clock.shift(300)
    engine.fail(engine.start(), reason="It broke.")


def schedules(api, path="/api/results", **query):
    return [result["schedule"] for result in api.get(path, **query)["results"]]


def test_results_come_newest_first_and_name_their_run(api):
    failure, success = api.get("/api/results")["results"]

    assert (failure["success"], failure["error"]) == (False, "It broke.")
    assert (success["text"], success["timestamp"]) == ("Half full.", "2027-01-06T19:10:00Z")
    assert api.get(f"/api/runs/{success['run']}")["schedule"] == "disk"
    assert api.get(f"/api/results/{success['id']}") == success


def test_results_are_filtered(api):
    assert schedules(api, success="False") == schedules(api, q="BROKE") == ["errors"]
    assert schedules(api, schedule="Disk") == schedules(api, "/api/schedules/disk/results") == ["disk"]
    assert schedules(api, schedule="gone") == schedules(api, read="true") == []
    assert "read" in api.get("/api/results", 400, read="perhaps")["fields"]


def test_a_result_is_marked_read_and_unread(api):
    result = api.get("/api/results")["results"][0]

    assert api.patch(f"/api/results/{result['id']}", result | {"read": True}) == result | {"read": True}
    assert schedules(api, read="false") == ["disk"]
    api.patch(f"/api/results/{result['id']}", {"read": False})
    assert schedules(api, read="false") == ["errors", "disk"]


def test_marking_all_read_stops_at_the_newest_that_was_shown_and_at_ones_own(api, actor):
    older, newer = Result.objects.order_by("pk").values_list("pk", flat=True)
    other = Actor.person(UserFactory())

    assert results.mark_all_read(other, newer) == results.set_read(other, [older, "x"], True) == 0
    assert results.mark_all_read(actor, older) == 1
    assert schedules(api, read="false") == ["errors"]


def test_the_digest_puts_trouble_first_and_reading_it_marks_nothing(api):
    digest = api.get("/api/digest")

    assert [(group["schedule"], group["trouble"]) for group in digest["groups"]] == [
        ("errors", True),
        ("disk", False),
    ]
    assert "Half full." in digest["text"]
    assert api.get("/api/digest")["unread"] == 2


def test_marking_a_digest_leaves_what_came_later(api, engine, clock):
    cursor = api.get("/api/digest")["cursor"]
    clock.shift(300)
    engine.deliver("Full.")

    assert api.post("/api/digest/read", {"cursor": cursor, "schedule": "errors"}, 200) == {"marked": 1}
    assert api.post("/api/digest/read", {"cursor": cursor}, 200) == {"marked": 1}
    assert [result["text"] for result in api.get("/api/results", read="false")["results"]] == ["Full."]
    assert "cursor" in api.post("/api/digest/read", {"cursor": "yesterday"}, 400)["fields"]


def test_nobody_else_sees_any_of_it(api, api_for, stranger):
    result = api.get("/api/results")["results"][0]

    for other in (stranger, api_for(agent="reminder")):
        assert (
            schedules(other) == schedules(other, schedule="disk") == other.get("/api/digest")["groups"] == []
        )
        other.patch(f"/api/results/{result['id']}", {"read": True}, 404)
        other.get(f"/api/runs/{result['run']}", 404)
        for part in ("", "/results", "/runs", "/events", "/spend", "/notifications"):
            other.get(f"/api/schedules/disk{part}", 404)

import json
from pathlib import Path
from urllib.parse import urlencode

import pytest

from scheduling.models import Channel, Notification, Schedule
from sessions_app.agents.protocol import Usage
from tests.fixtures import spoil

CASES = json.loads((Path(__file__).parents[1] / "timing" / "cases.json").read_text())

pytestmark = pytest.mark.usefixtures("clock")


def names(api, **query):
    return [schedule["name"] for schedule in api.get(f"/api/schedules?{urlencode(query)}")["schedules"]]


def test_a_new_schedule_is_shown_with_its_defaults(api):
    made = api.post("/api/schedules", {"name": "errors", "prompt": "Check", "interval": "every 30m"})

    assert made == api.get("/api/schedules/errors")
    assert (
        made.items()
        >= {
            "status": "active",
            "kind": "interval",
            "interval_seconds": 1800,
            "agent": "hook",
            "origin": "user",
            "timeout": "10m",
            "created_at": "2027-01-06T19:00:00Z",
            "next_run_at": "2027-01-06T19:30:00Z",
            "last_result": None,
        }.items()
    )


def test_the_same_request_again_gives_the_same_schedule_and_another_is_a_conflict(api):
    made = api.schedule("errors")

    again = {"name": "errors", "prompt": "Check", "when": "every 10m"}
    assert api.post("/api/schedules", again, 200) == made
    assert "name" in api.post("/api/schedules", again | {"prompt": "Other"}, 409)["fields"]


@pytest.mark.parametrize("method", ["PUT", "PATCH"])
def test_what_was_read_can_be_sent_back_with_a_change(api, method):
    made = api.schedule(
        "errors",
        "every weekday at 9am",
        ends={"times": 3, "after": "30d"},
        inputs={"ids": [1, 2**63 - 1]},
        retry={"attempts": 2},
        jitter="1m",
        expect={"contains": "OK"},
        budget={"tokens": 100, "per": "day"},
        session="per_run",
    )

    assert api.send(method, "/api/schedules/errors", made, 200) == made
    changed = api.send(method, "/api/schedules/errors", made | {"title": "Errors"}, 200)
    assert changed == made | {"title": "Errors", "version": 2}


def test_a_schedule_is_paused_resumed_cancelled_and_deleted(api):
    api.schedule("errors")

    for status in ("paused", "active", "cancelled"):
        assert api.patch("/api/schedules/errors", {"status": status})["status"] == status
    events = api.get("/api/schedules/errors/events")["events"]
    assert [event["kind"] for event in events] == ["cancelled", "resumed", "paused", "created"]
    assert events[0]["actor"].endswith("by REST")

    api.delete("/api/schedules/errors")
    api.get("/api/schedules/errors", 404)


def test_a_name_is_found_in_any_case_and_with_any_letters(api):
    api.schedule("Café 100% ?#")

    assert api.get("/api/schedules/caf%C3%89%20100%25%20%3F%23")["name"] == "Café 100% ?#"


def test_the_list_is_filtered(api):
    soon = api.schedule("soon", "in 5 minutes", agent="reminder")
    api.schedule("hourly", "0 * * * *", title="Disk space")
    api.schedule("held", status="paused")

    assert names(api) == names(api, status="") == ["held", "hourly", "soon"]
    assert names(api, status="Paused") == ["held"]
    assert names(api, kind="cron") == names(api, q="SPACE disk") == ["hourly"]
    assert names(api, agent="Reminder") == names(api, session=soon["session_id"]) == ["soon"]
    assert names(api, due_before="2027-01-06T19:05:00Z") == ["soon"]
    assert names(api, due_after="2027-01-06T21:00:00 01:00") == ["hourly"]
    assert api.get("/api/schedules")["now"] == "2027-01-06T19:00:00Z"


@pytest.mark.parametrize(
    ("name", "value"),
    [("status", "on"), ("session", "x"), ("session", 2**63), ("due_after", "soonish"), ("q", "\0")],
)
def test_a_bad_filter_is_refused_by_name(api, name, value):
    assert list(api.get(f"/api/schedules?{urlencode({name: value})}", 400)["fields"]) == [name]


def test_a_row_that_cannot_be_read_does_not_break_the_list(api):
    api.schedule("broken")
    spoil(Schedule.objects.get(), timing={"cron": "nonsense"})

    assert api.get("/api/schedules")["schedules"][0]["when"] is None


def test_a_person_approves_the_version_that_they_read(api, api_for):
    asker = api_for(require_approval=True)
    assert asker.schedule("trends")["status"] == "pending"
    asker.patch("/api/schedules/trends", {"prompt": "Something else"})

    asker.post("/api/schedules/trends/approve", status=403)
    api.post("/api/schedules/trends/run", status=409)
    api.post("/api/schedules/trends/approve", {"version": 1}, 409)
    assert api.post("/api/schedules/trends/approve", {"version": 2}, 200)["status"] == "active"


def test_a_scoped_token_reads_the_change_log_only_from_when_the_schedule_came_to_it(api, api_for):
    api.schedule("errors", agent="reminder")
    api.patch("/api/schedules/errors", {"agent": "hook", "prompt": "Another"})
    api.patch("/api/schedules/errors", {"status": "paused"})

    events = api_for(agent="hook").get("/api/schedules/errors/events")["events"]

    assert [event["kind"] for event in events] == ["paused"]


def test_spend_is_shown_for_a_schedule_and_its_owner(api, api_for, engine, clock):
    api.schedule("errors")
    clock.shift(600)
    engine.deliver(usage=Usage(10, 5, 0.25))

    assert api.get("/api/schedules/errors/spend")["today"] == {"tokens": 15, "usd": 0.25}
    assert api.get("/api/spend")["all_time"] == {"tokens": 15, "usd": 0.25}
    api_for(agent="reminder").get("/api/spend", 403)


def test_notifications_are_listed_with_how_they_fared(api):
    api.schedule("errors")
    api.post("/api/channels", {"name": "team", "url": "json://127.0.0.1:9/never-called"})
    Notification.objects.create(
        schedule=Schedule.objects.get(),
        channel=Channel.objects.get(),
        run_number=1,
        kind="result",
        error="No",
    )

    [listed] = api.get("/api/schedules/errors/notifications")["notifications"]
    assert (listed["channel"], listed["status"], listed["error"]) == ("team", "waiting", "No")


@pytest.mark.parametrize("case", CASES, ids=lambda case: str(case["when"]))
def test_a_timing_is_previewed_or_refused(api, case):
    request = {name: value for name, value in case.items() if name not in {"next_runs", "refused"}}

    if "refused" in case:
        assert api.post("/api/preview", request, 400)["fields"].keys() <= {"when", "timezone"}
    else:
        assert api.post("/api/preview", request, 200)["next_runs"] == case["next_runs"]
    assert not Schedule.objects.exists()

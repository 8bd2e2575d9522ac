import pytest
from rest_framework.serializers import IntegerField

from scheduling.api.manual import document
from scheduling.definition import FIELDS, Definition
from scheduling.definition.field import Field

PATH = "/api/schedules/errors"

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture
def asker(api_for):
    return api_for(require_approval=True)


def revisions(api):
    return [
        (revision["version"], revision["status"], revision["definition"]["prompt"])
        for page in api.pages(f"{PATH}/revisions", limit=2)
        for revision in page["revisions"]
    ]


def test_revisions_come_newest_first_each_with_its_definition(api):
    made = api.schedule("errors", agent="reminder")
    api.patch(PATH, {"prompt": "Second", "agent": "hook"})
    api.patch(PATH, {"prompt": "Third"})

    assert revisions(api) == [
        (3, "current", "Third"),
        (2, "superseded", "Second"),
        (1, "superseded", "Check"),
    ]
    first = api.get(f"{PATH}/revisions")["revisions"][-1]
    assert first["definition"] == {name: made[name] for name in FIELDS}
    assert first["author"].endswith("by REST")


def test_a_scoped_token_reads_revisions_only_from_when_the_schedule_came_to_it(api, api_for):
    api.schedule("errors", agent="reminder")
    api.patch(PATH, {"agent": "hook", "prompt": "Second"})

    assert revisions(api_for(agent="hook")) == [(2, "current", "Second")]


def test_a_rollback_is_a_new_revision_that_keeps_the_phase_and_a_run_names_its_version(api, clock):
    made = api.schedule("errors")
    api.patch(PATH, {"prompt": "Second"})
    run = api.post(f"{PATH}/run", status=202)
    clock.shift(60)

    assert api.post(f"{PATH}/rollback", {"version": 1}, 200) == made | {"version": 3}
    assert [run["version"] for run in api.get(f"{PATH}/runs")["runs"]] == [run["version"]] == [2]


@pytest.mark.parametrize("body", [{}, {"version": 0}, {"version": 9}, {"version": 10**30}, {"version": "x"}])
def test_a_rollback_needs_a_version_that_exists(api, body):
    api.schedule("errors")

    assert list(api.post(f"{PATH}/rollback", body, 400)["fields"]) == ["version"]


def test_an_agents_edit_waits_as_a_proposal_until_it_is_approved(api, asker):
    made = api.schedule("errors")
    proposal = {"version": 2, "changes": {"prompt": {"from": "Check", "to": "Other"}}}

    assert asker.patch(PATH, {"prompt": "Other"}) == made | {"proposal": proposal}
    assert api.get("/api/schedules")["schedules"] == [made | {"proposal": proposal}]
    assert api.post(f"{PATH}/approve", {"version": 2}, 200) == made | {"prompt": "Other", "version": 2}


def test_rejecting_an_edit_leaves_the_schedule_as_it_was(api, asker):
    made = api.schedule("errors")
    asker.patch(PATH, {"prompt": "Other"})

    asker.post(f"{PATH}/reject", status=403)
    api.post(f"{PATH}/reject", {"version": 1}, 409)
    assert api.post(f"{PATH}/reject", status=200) == made
    assert revisions(api) == [(2, "rejected", "Other"), (1, "current", "Check")]
    api.post(f"{PATH}/rollback", {"version": 2}, 409)


def test_rejecting_a_new_schedule_cancels_it_and_it_cannot_run(api, asker):
    asker.schedule("errors")

    assert api.post(f"{PATH}/reject", {"version": 1}, 200)["status"] == "cancelled"
    api.post(f"{PATH}/run", status=409)


def test_a_newly_declared_field_is_shown_and_described(actor, make_schedule, api, monkeypatch):
    field = Field(IntegerField(help_text="Higher goes first."), 5)
    field.__set_name__(Definition, "priority")
    api.get("/api/me")  # The client keeps the schema that it first reads.
    monkeypatch.setitem(FIELDS, "priority", field)
    monkeypatch.setattr(Definition, "priority", field, raising=False)
    make_schedule(name="errors", priority=7)

    assert api.client.get(PATH).json()["priority"] == 7
    schemas = document.__wrapped__()["components"]["schemas"]
    for name in ("Schedule", "Definition", "ScheduleInput"):
        assert schemas[name]["properties"]["priority"]["description"] == "Higher goes first."

import pytest

SCHEDULE, AGENT = "/api/schedules/errors", "/api/agents/hook"
EDITS = {SCHEDULE: {"title": "Errors"}, AGENT: {"max_concurrency": 3}}


@pytest.fixture(autouse=True)
def schedule(api):
    api.schedule("errors", agent="reminder")


def tag_of(api, path):
    api.get(path)
    return api.response["ETag"]


@pytest.mark.parametrize("path", EDITS)
@pytest.mark.parametrize("form", ["{}", "W/{}", '"other", {}', "*"])
def test_a_change_with_the_present_tag_is_made_and_gives_the_next(api, path, form):
    tag = tag_of(api, path)

    changed = api.send("PATCH", path, EDITS[path], 200, headers={"If-Match": form.format(tag)})

    assert changed.items() >= EDITS[path].items()
    assert tag != api.response["ETag"] == tag_of(api, path)


@pytest.mark.parametrize("path", EDITS)
@pytest.mark.parametrize("header", ["", '""', "nonsense"])
def test_a_tag_that_was_never_given_matches_nothing(api, path, header):
    api.send("PATCH", path, EDITS[path], 412, headers={"If-Match": header})


@pytest.mark.parametrize(
    ("method", "path", "verb", "body"),
    [
        ("PUT", SCHEDULE, "", {"prompt": "Other"}),
        ("PATCH", SCHEDULE, "", {"status": "paused"}),
        ("DELETE", SCHEDULE, "", {}),
        ("POST", SCHEDULE, "/run", {}),
        ("POST", SCHEDULE, "/approve", {}),
        ("POST", SCHEDULE, "/reject", {}),
        ("POST", SCHEDULE, "/rollback", {"version": 1}),
        ("PATCH", AGENT, "", {"shared": True}),
        ("DELETE", AGENT, "", {}),
    ],
)
def test_a_stale_tag_is_refused_and_changes_nothing(api, method, path, verb, body):
    stale = tag_of(api, path)
    api.patch(path, EDITS[path])
    present = api.get(path)

    assert "has changed" in api.send(method, path + verb, body, 412, headers={"If-Match": stale})["detail"]
    assert api.get(path) == present


def test_a_proposal_changes_a_schedules_tag_and_a_run_does_not(api, api_for, engine):
    tag = tag_of(api, SCHEDULE)
    api.post(f"{SCHEDULE}/run", status=202)
    engine.deliver()
    assert tag_of(api, SCHEDULE) == tag

    api_for(require_approval=True).patch(SCHEDULE, {"prompt": "Other"})
    assert tag_of(api, SCHEDULE) != tag


def test_an_agents_tag_is_for_its_administrator_like_the_settings_that_it_is_made_from(api_for):
    other = api_for()
    other.get(AGENT)

    assert "ETag" not in other.response

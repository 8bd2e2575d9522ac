import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from scheduling.api import paging


@pytest.fixture(autouse=True, params=["few rows", "many rows"])
def plan(request, monkeypatch):
    if request.param == "many rows":
        monkeypatch.setattr(paging, "FEW", 2)


def test_pages_neither_repeat_nor_skip_while_rows_come_and_go(api):
    for name in "abcde":
        api.schedule(name)
    first = api.get("/api/schedules", limit=2, kind="interval")

    api.schedule("new")
    api.delete("/api/schedules/d")
    pages = [first, *api.pages(first["next"])]

    assert [[schedule["name"] for schedule in page["schedules"]] for page in pages] == [
        ["e", "d"],
        ["c", "b"],
        ["a"],
    ]
    assert [page["total"] for page in pages] == [5, 5, 5]


def test_a_longer_page_takes_no_more_queries(api, api_for, engine, clock):
    for number in range(6):
        api.schedule(f"s{number}")
        api.post("/api/agents", {"name": f"a{number}", "kind": "chat", "api_key": "key"})
        api.patch("/api/schedules/s0", {"title": f"Take {number}"})
        api_for(agent="hook")
    for _ in range(6):
        clock.shift(600)
        engine.deliver()
    session = api.get("/api/schedules/s0")["session_id"]

    def queries(path, limit):
        with CaptureQueriesContext(connection) as made:
            assert api.get(f"/api/{path}", limit=limit)["next"]
        return len(made)

    lists = [
        "schedules",
        "results",
        "sessions",
        "agents",
        "tokens",
        "runs",
        "schedules/s0/runs",
        "schedules/s0/revisions",
        "schedules/s0/results",
    ]
    for path in [*lists, f"sessions/{session}/messages"]:
        assert queries(path, 5) == queries(path, 1), path


@pytest.mark.parametrize("limit", [1, 3])
def test_messages_page_from_either_end_with_each_reply_beside_its_prompt(api, engine, limit):
    path = f"/api/sessions/{api.post('/api/sessions')['id']}/messages"
    for text in ("one", "two"):
        api.post(path, {"text": text}, 202)
    for text in ("1", "2"):
        engine.deliver(text)

    def texts(**query):
        return [
            message["text"] for page in api.pages(path, limit=limit, **query) for message in page["messages"]
        ]

    assert texts() == ["one", "1", "two", "2"]
    assert texts(order="newest") == ["2", "two", "1", "one"]


def test_a_page_of_large_rows_ends_early_and_the_next_carries_on(api, monkeypatch):
    monkeypatch.setattr(paging, "MOST_BYTES", 25_000)
    monkeypatch.setattr(paging, "LOADED_AT_ONCE", 2)
    for name in "abcdefg":
        api.schedule(name, prompt="é" * 5000)

    pages = api.pages("/api/schedules", limit=500)

    assert ["".join(row["name"] for row in page["schedules"]) for page in pages] == ["gfe", "dcb", "a"]
    assert {page["total"] for page in pages} == {7}

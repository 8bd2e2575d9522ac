import pytest


@pytest.fixture
def session(api):
    return f"/api/sessions/{api.post('/api/sessions', {'title': 'Plans'})['id']}"


def test_a_session_is_opened_with_the_default_agent(api):
    made = api.post("/api/sessions")

    assert made["agent"] == "hook"
    assert api.get("/api/sessions")["sessions"] == [api.get(f"/api/sessions/{made['id']}")] == [made]


def test_a_message_is_answered_and_its_id_enters_once(api, session, engine):
    posted = api.post(f"{session}/messages", {"text": "Hello", "id": "first"}, 202)
    assert api.post(f"{session}/messages", {"text": "Hello", "id": "first"}, 202) == posted | {"run": None}
    engine.deliver("Good day.")

    messages = api.get(f"{session}/messages")["messages"]
    assert [(m["role"], m["text"]) for m in messages] == [("user", "Hello"), ("assistant", "Good day.")]
    assert messages[0]["id"] == "first"
    assert api.get(f"/api/runs/{posted['run']}")["schedule"] is None


def test_deleting_a_session_cancels_its_schedules(api, session):
    api.schedule("errors", session=api.get(session)["id"])

    api.delete(session)

    api.get(session, 404)
    assert api.get("/api/schedules/errors")["status"] == "cancelled"


def test_a_session_is_its_owners_alone(session, stranger):
    assert stranger.get("/api/sessions")["total"] == 0
    stranger.get(f"{session}/messages", 404)
    stranger.post(f"{session}/messages", {"text": "Hello"}, 404)
    stranger.delete(session, 404)

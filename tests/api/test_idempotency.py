from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import OperationalError, connection

from scheduling import housekeeping
from scheduling.models import Channel, IdempotencyKey, Revision, Run, Schedule
from sessions_app.models import Agent, Message, Session, Token
from tests.api.client import Api
from tests.api.test_requests import failing

KEY = {"Idempotency-Key": "once"}
NOWHERE = "127.0.0.1:9/never-called"
REMINDER = {"prompt": "Stand up", "when": "in 1 hour"}


def counts():
    return [
        model.objects.count() for model in (Agent, Channel, Message, Revision, Run, Schedule, Session, Token)
    ]


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("schedules", REMINDER, 201),
        ("schedules/errors/run", {}, 202),
        ("schedules/errors/rollback", {"version": 1}, 200),
        ("schedules/asked/approve", {}, 200),
        ("schedules/asked/reject", {}, 200),
        ("runs/{run}/retry", {}, 202),
        ("sessions", {}, 201),
        ("sessions/{session}/messages", {"text": "Hello"}, 202),
        ("agents", {"name": "new", "kind": "webhook", "url": f"http://{NOWHERE}"}, 201),
        ("channels", {"name": "team", "url": f"json://{NOWHERE}"}, 201),
        ("tokens", {}, 201),
    ],
)
def test_a_repeat_gives_the_first_answer_and_does_nothing(api, api_for, browser, engine, path, body, status):
    session = api.schedule("errors")["session_id"]
    api.patch("/api/schedules/errors", {"prompt": "Another"})
    run = api.post("/api/schedules/errors/run", status=202)["id"]
    api.post(f"/api/runs/{run}/cancel", status=200)
    api_for(require_approval=True).schedule("asked")
    path, headers = "/api/" + path.format(run=run, session=session), browser.csrf | KEY

    first = browser.post(path, body, status, headers=headers)
    tag = browser.response.get("ETag")
    assert browser.response["Idempotent-Replayed"] == "false"
    engine.deliver()
    before = counts()

    assert browser.post(f"{path}/", dict(reversed(body.items())), status, headers=headers) == first
    assert (browser.response["Idempotent-Replayed"], browser.response.get("ETag")) == ("true", tag)
    assert counts() == before


def test_the_same_key_with_another_request_is_refused(api):
    api.post("/api/sessions", {"title": "One"}, headers=KEY)

    assert "another request" in api.post("/api/sessions", {"title": "Two"}, 422, headers=KEY)["detail"]
    api.post("/api/schedules", {"title": "One"}, 422, headers=KEY)
    assert Session.objects.count() == 1


def test_a_key_belongs_to_its_token_or_browser(api, api_for, browser, stranger):
    clients = [api, api_for(), api_for(agent="hook"), stranger]

    made = [client.post("/api/sessions", headers=KEY)["id"] for client in clients]
    made.append(browser.post("/api/sessions", headers=browser.csrf | KEY)["id"])

    assert len(set(made)) == 5


def test_a_refusal_leaves_the_key_unused(api):
    api.post("/api/schedules/errors/run", status=404, headers=KEY)
    api.post("/api/schedules", {"prompt": "Check"}, 400, headers=KEY)

    api.post("/api/schedules", REMINDER, headers=KEY)


def test_nothing_is_made_unless_its_answer_is_stored(api):
    with failing(OperationalError("disk is full"), 'UPDATE "scheduling_idempotencykey"'):
        api.post("/api/schedules", REMINDER, 503, headers=KEY)
    assert not Schedule.objects.exists()

    api.post("/api/schedules", REMINDER, headers=KEY)


@pytest.mark.django_db(transaction=True)
def test_simultaneous_requests_make_one_thing(user, agent):
    token = Token.objects.issue(user=user)[1]

    def ask(_):
        try:
            return Api(token).post("/api/schedules", REMINDER, headers=KEY)["id"]
        finally:
            connection.close()

    Api(token).get("/api/me")  # Makes the schema that the answers are held to.
    with ThreadPoolExecutor(8) as threads:
        assert set(threads.map(ask, range(8))) == {Schedule.objects.get().uid}


def test_no_secret_is_stored_in_clear(browser):
    token = browser.post("/api/tokens", headers=browser.csrf | KEY)["token"]
    hook = {"name": "new", "kind": "webhook", "url": f"http://{NOWHERE}"}
    secret = browser.post("/api/agents", hook, headers=browser.csrf | {"Idempotency-Key": "other"})["secret"]

    stored = list(IdempotencyKey.objects.values())
    assert len(stored) == 2
    assert token not in str(stored)
    assert secret not in str(stored)


def test_under_another_secret_key_a_repeat_is_refused_and_not_done_again(api, settings):
    api.post("/api/sessions", headers=KEY)
    settings.SECRET_KEY = "another"

    assert "MEANWHILE_SECRET_KEY" in api.post("/api/sessions", status=409, headers=KEY)["detail"]
    assert Session.objects.count() == 1


def test_a_key_lasts_a_day_with_retention_off(api, clock, settings):
    settings.MEANWHILE_RETENTION_DAYS = 0
    first = api.post("/api/sessions", headers=KEY)

    clock.shift(24 * 3600)
    housekeeping.retention()
    assert api.post("/api/sessions", headers=KEY) == first

    clock.shift(1)
    housekeeping.retention()
    assert not IdempotencyKey.objects.exists()
    assert api.post("/api/sessions", headers=KEY) != first


@pytest.mark.parametrize("key", ["", "k" * 256])
def test_an_empty_or_long_key_is_refused(api, key):
    refusal = api.post("/api/sessions", status=400, headers={"Idempotency-Key": key})

    assert list(refusal["fields"]) == ["Idempotency-Key"]

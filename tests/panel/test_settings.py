from datetime import timedelta

import pytest
from django.utils import timezone

from scheduling.actions import agents
from sessions_app.access import Actor
from sessions_app.agents.protocol import Usage
from sessions_app.models import Agent, Token
from tests.factories import AgentFactory, UserFactory
from tests.support.model import ModelServer
from tests.support.webhook import Respond, WebhookServer

NOWHERE = "http://127.0.0.1:9/never-called"


def connect(panel, form_at, service, **typed):
    path = f"/settings/new-agent?service={service}"
    return panel.post(path, form_at(path, "name") | typed)


@pytest.mark.parametrize(
    ("service", "typed", "expected"),
    [
        ("anthropic", {"api_key": "sk-secret", "model": "m", "web_search": "on"}, {"provider": "anthropic"}),
        ("compatible", {"url": NOWHERE, "model": "m", "models": "a, b"}, {"models": ["a", "b"]}),
        ("opencode-server", {"url": NOWHERE, "permissions": "read,bash"}, {"permissions": ["read", "bash"]}),
        ("gemini-cli", {"workspace": "/srv", "api_key": "sk-secret"}, {"command": ["gemini", "--acp"]}),
        (
            "acp",
            {"workspace": "/srv", "command": "my 'a b'", "env": "K=sk-secret"},
            {"command": ["my", "a b"]},
        ),
    ],
)
def test_each_kind_of_agent_is_connected_and_its_form_saves_unchanged(
    panel, form_at, service, typed, expected
):
    assert connect(panel, form_at, service, name="it", **typed).url == "/settings/agents"
    agent = Agent.objects.get(name="it")
    assert {name: agent.settings[name] for name in expected} == expected
    before = agent.spec()

    assert "sk-secret" not in panel.get("/settings/agents/it").text
    assert panel.post("/settings/agents/it", form_at("/settings/agents/it", "name")).status_code == 302
    assert Agent.objects.get(name="it").spec() == before


def test_a_model_must_be_chosen_where_the_server_has_several(panel, form_at):
    with ModelServer(models=["b", "a"]) as server:
        response = connect(panel, form_at, "compatible", url=server.url)
        assert (response.context["models"], list(response.context["form"].errors)) == (["a", "b"], ["model"])
        server.models = ["only"]
        connect(panel, form_at, "compatible", url=server.url)
    assert Agent.objects.get(kind="chat").model == "only"


def test_a_webhooks_secret_is_shown_once(panel, form_at):
    page = connect(panel, form_at, "webhook", url=NOWHERE).text
    secret = Agent.objects.get(name="webhook").secrets["api_key"]
    assert secret in page
    assert secret not in panel.get("/settings/agents/webhook").text


def test_sharing_a_coding_agent_comes_with_a_warning(panel):
    assert "shares its machine" in panel.get("/settings/new-agent?service=codex").text


def test_the_list_says_which_agents_lack_tools_or_wait(panel, user):
    AgentFactory(owner=user, kind="chat", held_until=timezone.now() + timedelta(hours=1))
    page = panel.get("/settings/agents").text
    assert "has no tools" in page
    assert "waiting until" in page


def test_others_see_a_shared_agent_but_not_its_address(client, user):
    agents.create(Actor.person(user), {"name": "ours", "kind": "webhook", "url": NOWHERE, "shared": True})
    client.force_login(UserFactory(), "django.contrib.auth.backends.ModelBackend")
    page = client.get("/settings/agents").text
    assert "ours" in page
    assert NOWHERE not in page
    assert client.get("/settings/agents/ours").status_code == 403


def test_a_channel_is_tested_and_a_failure_says_so(panel):
    with WebhookServer(["ok", Respond(404)]) as hook:
        panel.post("/settings/channels", {"name": "phone", "url": hook.url.replace("http", "json")})
        assert "A test message was sent" in panel.post("/settings/channels/phone/test").text
        assert "note bad" in panel.post("/settings/channels/phone/test").text
    assert "works" in hook.payloads[0]["message"]


def test_a_new_token_comes_with_the_lines_for_each_client_and_is_never_shown_again(panel):
    response = panel.post("/settings/tokens", {"name": "laptop", "require_approval": "on"})
    secret = response.context["secret"]
    assert Token.objects.matching(secret).require_approval
    assert response.text.count(f"Bearer {secret}") == 4
    assert secret not in panel.get("/settings/tokens").text


def test_a_token_is_an_agents_unless_the_person_says_otherwise(panel, agent):
    panel.post("/settings/tokens", {"name": "laptop"})
    assert Token.objects.get().for_agent
    Token.objects.all().delete()

    page = panel.post("/settings/tokens", {"holder": "agent", "agent": agent.name}).text
    assert Token.objects.get().agent == agent
    assert "all your rights" not in page


@pytest.mark.parametrize("holder", ["me", "admin"])
def test_a_token_with_no_scope_is_chosen_outright_and_says_what_it_can_do(panel, user, agent, holder):
    user.is_superuser = True
    user.save()
    page = panel.post("/settings/tokens", {"holder": holder, "agent": agent.name}).text
    token = Token.objects.get()
    assert (token.agent, token.is_admin) == (None, holder == "admin")
    assert "MCP refuses it" in page
    assert "claude mcp add" not in page


def test_times_are_shown_in_the_zone_that_was_chosen(panel, make_schedule, clock):
    make_schedule(name="s")
    assert "Did you mean Asia/Tokyo" in panel.post("/settings", {"timezone": "Asia/Tokio"}).text
    panel.post("/settings", {"timezone": "asia/tokyo"})
    assert "Today, 04:10" in panel.get("/schedules/s").text


def test_changing_the_password_needs_the_current_one(panel, user):
    new = {"password": "a long new password"}
    assert "not your current password" in panel.post("/settings", {"current": "wrong", **new}).text
    panel.post("/settings", {"current": "correct horse battery", **new})
    user.refresh_from_db()
    assert user.check_password(new["password"])
    assert panel.get("/settings").status_code == 200


def test_spend_and_its_forecast_are_shown_for_a_schedule_and_its_owner(panel, make_schedule, engine, clock):
    make_schedule("every 24h", name="s")
    clock.shift(86_400)
    engine.deliver(usage=Usage(900, 100, 0.25))
    for path in ["/schedules/s", "/settings/spend"]:
        page = panel.get(path).text
        assert "$0.25" in page
        assert "$7.50" in page

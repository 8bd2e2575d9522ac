from tests.support.webhook import Respond, WebhookServer

URL = "http://127.0.0.1:9/never-called"


def test_an_agent_is_added_read_sent_back_and_deleted(api):
    tools = [{"type": "web_search"}, {"name": "docs", "url": URL, "headers": {"X-Key": "header-secret"}}]
    made = api.post("/api/agents", {"name": "gpt", "kind": "chat", "api_key": "sk-secret", "tools": tools})

    assert "secret" not in str(made)
    assert made == api.get("/api/agents/GPT") == api.patch("/api/agents/gpt", made)
    assert [agent["name"] for agent in api.get("/api/agents")["agents"]] == ["reminder", "hook", "gpt"]
    api.delete("/api/agents/gpt")
    api.get("/api/agents/gpt", 404)


def test_a_webhooks_secret_is_given_once(api):
    assert api.post("/api/agents", {"name": "w", "kind": "webhook", "url": URL})["secret"].startswith(
        "whsec_"
    )
    assert "secret" not in api.get("/api/agents/w") | api.patch("/api/agents/w", {"shared": True})


def test_only_its_administrator_sees_or_changes_an_agents_settings(api, api_for, stranger):
    stranger.get("/api/agents/hook", 404)
    api.patch("/api/agents/hook", {"shared": True})

    for other in (stranger, api_for()):
        assert other.get("/api/agents/hook").keys() == {
            "name",
            "kind",
            "models",
            "has_tools",
            "waiting_until",
        }
        assert URL not in str(other.get("/api/agents"))
        other.patch("/api/agents/hook", {"shared": False}, 403)
        other.post("/api/agents/hook/test", status=403)
        other.delete("/api/agents/hook", 403)


def test_an_agent_is_tested(api):
    with WebhookServer() as hook:
        api.patch("/api/agents/hook", {"url": hook.url})
        assert api.post("/api/agents/hook/test", status=200) == {"ok": True, "models": []}
    assert "Could not reach" in api.post("/api/agents/hook/test", status=400)["detail"]


def test_a_channel_is_added_tested_renamed_and_deleted_and_its_url_never_shown(api, api_for):
    with WebhookServer(["ok", Respond(500)]) as hook:
        made = api.post("/api/channels", {"name": "team", "url": f"json://127.0.0.1:{hook.port}/private"})
        assert api.post("/api/channels/team/test", status=200) == {"ok": True}
        failed = api.post("/api/channels/team/test", status=400)

    assert "private" not in str([made, failed])
    assert api.get("/api/channels")["channels"] == [api.get("/api/channels/team")] == [made]
    assert api.patch("/api/channels/team", made | {"name": "crew"}) == made | {"name": "crew"}
    api_for().delete("/api/channels/crew", 403)
    api.delete("/api/channels/crew")

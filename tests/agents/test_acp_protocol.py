"""What other ACP agents may do, played by a scripted one."""

import json
import os
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from sessions_app.agents.acp import Acp
from sessions_app.agents.protocol import Fault, Usage
from tests.agents.turns import check, failure, make_turn, send

AGENT = str(Path(__file__).with_name("scripted_acp.py"))


@pytest.fixture
def agent(tmp_path):
    def make(can=None, ways=(), **script):
        hello = {"protocolVersion": 1, "agentCapabilities": can, "authMethods": [{"id": way} for way in ways]}
        script = {f"session/{verb}": a if isinstance(a, list) else [a] for verb, a in script.items()}
        script["initialize"] = [{"result": hello}]
        command = [sys.executable, "-S", AGENT, json.dumps(script)]
        return Acp(command=command, workspace=str(tmp_path))

    return make


@pytest.fixture
def heard(tmp_path):
    def messages(method):
        lines = map(json.loads, (tmp_path / "heard.jsonl").read_text().splitlines())
        return [line.get("params") or line.get("result") for line in lines if line.get("method") == method]

    return messages


def says(text, who="agent"):
    return {"sessionUpdate": f"{who}_message_chunk", "content": {"type": "text", "text": text}}


def costs(dollars):
    return {"sessionUpdate": "usage_update", "cost": {"amount": dollars, "currency": "USD"}}


def test_history_replayed_on_loading_is_not_the_reply_nor_its_cost(agent):
    tokens = {"inputTokens": 1, "cachedReadTokens": 9, "outputTokens": 2, "totalTokens": 15}
    ending = {"stopReason": "max_tokens", "usage": tokens}
    spec = agent(
        {"loadSession": True},
        load={"updates": [says("Old"), costs(2)], "late": [says("Older")]},
        prompt={"updates": [says("New "), says("reply"), costs(2.5)], "result": ending},
    )
    reply = send(spec, make_turn(external_id="s1"))
    assert (reply.text, reply.cut_off, reply.usage) == ("New reply", True, Usage(10, 5, 0.5))


def test_an_agent_that_keeps_no_sessions_is_told_the_history(agent, heard):
    send(agent(), make_turn(external_id="s0", history=[("user", "Hi"), ("assistant", "Hello")]))
    assert "user: Hi\n\nassistant: Hello" in heard("session/prompt")[0]["prompt"][0]["text"]


def test_a_setback_before_the_prompt_arrived_does_not_lose_it(agent, heard):
    spec = agent({"loadSession": True}, load={"updates": [says("[Meanwhile message msg_9_10] Go", "user")]})
    send(spec, make_turn("Go", id="msg_9_1", external_id="s1", setbacks=1))
    assert heard("session/prompt")[0]["prompt"][0]["text"] == "[Meanwhile message msg_9_1]\n\nGo"


def test_a_key_in_the_environment_is_used_when_the_agent_asks_to_sign_in(agent, heard):
    spec = agent(ways=["browser", "api-key"], new=[{"error": {"code": -32000, "message": "Sign in"}}, {}])
    assert "not signed in" in str(failure(check, spec))
    assert check(spec.replace(env={"CODEX_API_KEY": "key"})) == []
    assert heard("authenticate") == [{"methodId": "api-key"}]


def test_an_agent_with_the_older_list_of_models_can_be_switched(agent, heard):
    models = {"currentModelId": "a", "availableModels": [{"modelId": "a"}, {"modelId": "b"}]}
    spec = agent(new={"result": {"sessionId": "s1", "models": models}})
    assert check(spec.replace(model="b")) == ["a", "b"]
    assert [params["modelId"] for params in heard("session/set_model")] == ["b", "a"]


def test_a_tool_is_allowed_once_by_its_kind_and_never_by_its_title(agent, heard):
    started = {"sessionUpdate": "tool_call", "toolCallId": "1", "kind": "execute"}
    spec = agent(prompt={"updates": [started], "ask": {"toolCallId": "1", "title": "read"}})
    assert "“execute”" in str(failure(send, spec.replace(permissions=["read"])))
    send(spec.replace(permissions=["execute"]))
    assert [answer["outcome"].get("optionId") for answer in heard(None)] == [None, "allow_once"]


def test_a_usage_limit_gives_its_reset(agent):
    reset = time.time() + 3600
    data = {"resetsAt": datetime.fromtimestamp(reset, UTC).isoformat()}
    notice = {"_meta": {"_claude/rateLimit": {"status": "rejected", "resetsAt": reset}}}
    for answer in (
        {"error": {"code": -32003, "message": "Buy credits, or wait", "data": data}},
        {"error": {"code": -32603, "data": {"errorKind": "rate_limit"}}, "updates": [notice]},
    ):
        error = failure(send, agent(prompt=answer))
        assert (error.fault, error.retry_after) == (Fault.LIMIT, pytest.approx(3600, abs=120))


@pytest.mark.parametrize(
    ("script", "fault", "cause"),
    [
        (
            {"new": {"exit": "No such option\n" + "  at main (cli.js:1)\n" * 30}},
            Fault.MISCONFIGURED,
            "before it was ready: No such option",
        ),
        ({"new": {"error": {"code": -32603, "message": "Locked"}}}, Fault.TEMPORARY, "Locked"),
        ({"prompt": {"exit": "Out of memory"}}, Fault.UNKNOWN, "during the turn: Out of memory"),
        ({"prompt": {"error": {"code": -32603, "message": "Broke"}}}, Fault.UNKNOWN, "Broke"),
        (
            {"prompt": {"error": {"code": -32003, "message": "Spend limit hit"}}},
            Fault.MISCONFIGURED,
            "used up",
        ),
        ({"prompt": {"result": {"stopReason": "refusal"}}}, Fault.RUN_FAILED, "refused"),
        ({"prompt": {"result": None}}, Fault.UNKNOWN, "unknown reason"),
    ],
)
def test_a_failure_is_classed_by_whether_the_prompt_was_sent(agent, script, fault, cause):
    error = failure(send, agent(**script))
    assert (error.fault, cause in str(error)) == (fault, True), error


def test_the_child_gets_its_own_variables_and_none_of_our_secrets(agent, tmp_path, monkeypatch):
    for name in ("MEANWHILE_SECRET_KEY", "DATABASE_URL", "OPENAI_API_KEY"):
        monkeypatch.setenv(name, "our-secret")
    monkeypatch.setenv("HTTPS_PROXY", "http://me:our-secret@127.0.0.1")
    command = ["sh", "-c", 'env > env; echo "$0 rejects $API_KEY" >&2', "$(id); *"]
    error = failure(check, agent().replace(command=command, env={"API_KEY": "its-own-key"}))
    assert str(error).endswith("$(id); * rejects [hidden]")
    variables = (tmp_path / "env").read_text()
    assert {"API_KEY=its-own-key", f"PATH={os.environ['PATH']}"} <= set(variables.splitlines())
    assert "our-secret" not in variables


def test_a_check_names_a_wrong_command_or_workspace(agent, tmp_path):
    for wrong, cause in [
        ({"command": []}, "no command"),
        ({"command": ["codex-acp"], "env": {"PATH": str(tmp_path)}}, "npm install -g @agentclientprotocol/"),
        ({"command": [str(tmp_path)]}, "could not be started: Permission denied"),
        ({"command": ["cat"]}, "failed at ACP's initialize"),
        ({"workspace": ""}, "no workspace"),
        ({"workspace": "relative"}, "absolute path"),
        ({"workspace": str(tmp_path / "absent")}, "not a folder"),
    ]:
        error = failure(check, agent().replace(**wrong))
        assert (error.fault, cause in str(error)) == (Fault.MISCONFIGURED, True), error


def test_an_agent_that_stumbles_as_it_starts_is_started_again(agent):
    spec = agent(prompt={"updates": [says("Hello")]})
    stumbling = ["sh", "-c", 'mkdir tried && exit 1; exec "$@"', "sh", *spec.command]
    assert send(spec.replace(command=stumbling)).text == "Hello"


def test_a_command_that_never_answers_is_given_up(agent, monkeypatch):
    monkeypatch.setattr("sessions_app.agents.acp.client.SETUP_SECONDS", 0.1)
    error = failure(check, agent().replace(command=["sh", "-c", "cat > input"]))
    assert (error.fault, "Does it speak ACP?" in str(error)) == (Fault.TEMPORARY, True)

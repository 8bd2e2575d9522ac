"""What is sent to a model's server, and how its answers are read."""

import asyncio
import resource

import pytest

from sessions_app.agents.chat import Chat
from sessions_app.agents.chat.client import base_url
from sessions_app.agents.protocol import MAX_REPLY_BYTES, Fault, Reply, Usage
from tests.agents.harness import KEY, dead_address
from tests.agents.turns import check, failure, make_turn, run, send
from tests.support.model import MODEL, Drop, Fail, Respond, Say


def test_the_note_the_briefing_and_the_inputs_go_beside_the_unchanged_prompt(spec, model):
    history = [("user", "Earlier"), ("assistant", "Noted")]
    turn = make_turn(" Go\n", note="It is 09:00.", briefing="2 results.", inputs={"a": "ö"}, history=history)
    assert send(spec, turn) == Reply("Hello from the model.", Usage(10, 5, None))
    [request] = model.requests
    assert request.system == '2 results.\n\nIt is 09:00.\n\nInputs, as JSON: {"a":"ö"}'
    assert request.messages == [*history, ("user", " Go\n")]
    assert request.anthropic == (spec.provider == "anthropic") == ("anthropic-version" in request.headers)
    assert request.headers["Content-Type"] == "application/json"
    assert "tools" not in request.json


def test_the_model_is_the_turns_then_the_agents_then_the_servers_only_one(spec, model):
    send(spec, make_turn(model="other"))
    send(spec.replace(model="own"))
    send(spec.replace(model=""))
    assert [request.json["model"] for request in model.requests] == ["other", "own", MODEL]
    model.models = ["a", "b"]
    error = failure(send, spec.replace(model=""))
    assert (error.fault, str(error)) == (
        Fault.MISCONFIGURED,
        "This agent needs a model. The server offers a, b.",
    )


def test_nothing_is_taken_from_the_environment(spec, model, monkeypatch):
    model.key = None
    with dead_address() as dead:
        for sdk in "OPENAI", "ANTHROPIC":
            monkeypatch.setenv(f"{sdk}_BASE_URL", f"http://{dead}")
            monkeypatch.setenv(f"{sdk}_CUSTOM_HEADERS", "Authorization: ambient\nX-Other: ambient")
            for name in "API_KEY", "AUTH_TOKEN", "ADMIN_KEY", "ORG_ID", "PROJECT_ID":
                monkeypatch.setenv(f"{sdk}_{name}", "ambient")
        send(spec.replace(api_key=""))
        assert base_url(spec.replace(url="")) == f"https://api.{spec.provider}.com/v1"
    headers = model.requests[0].headers
    assert "ambient" not in str(headers)
    assert "Authorization" not in headers


@pytest.mark.parametrize(
    "ending", ["", "/", "/v1/ ", "/v1/chat/completions", "/v1/messages", "/v1?version=2"]
)
def test_an_address_and_key_work_as_people_paste_them(spec, model, ending):
    send(spec.replace(url=model.origin + ending, api_key=f" {KEY}\n"))
    assert model.requests[0].query == ({"version": "2"} if "?" in ending else {})


def test_a_base_with_a_path_of_its_own_is_kept():
    url = "https://gateway.invalid/v1beta/openai"
    assert base_url(Chat(url=url + "/")) == url


def test_a_reply_that_was_cut_off_says_so(spec, model):
    model.script = Say("The start of", cut_off=True)
    assert send(spec) == Reply("The start of", Usage(10, 5), cut_off=True)


def test_a_reply_over_the_limit_is_refused_with_its_usage(spec, model):
    model.script = "x" * (MAX_REPLY_BYTES + 1)
    error = failure(send, spec)
    assert (error.fault, error.usage) == (Fault.RUN_FAILED, Usage(10, 5))


@pytest.mark.parametrize(
    ("step", "fault", "words"),
    [
        (Fail(500), Fault.TEMPORARY, "HTTP 500"),
        (Fail(529, "Overloaded", "overloaded_error"), Fault.TEMPORARY, "Overloaded"),
        (Fail(429, "Slow down", "rate_limit_error"), Fault.LIMIT, "rate limit"),
        (Fail(429, "Quota", "insufficient_quota"), Fault.MISCONFIGURED, "credit"),
        (Fail(429, "Monthly cap", "enforced_spend_limit_reached"), Fault.MISCONFIGURED, "credit"),
        (Fail(400, "Your credit balance is too low"), Fault.MISCONFIGURED, "credit"),
        (Fail(400, "You have reached your specified API usage limits"), Fault.MISCONFIGURED, "credit"),
        (Fail(400, "API key not valid"), Fault.MISCONFIGURED, "refused the key"),
        (
            Fail(404, 'model "lama" not found, try pulling it first'),
            Fault.MISCONFIGURED,
            "not have this model",
        ),
        (Fail(400, "lama is not a valid model ID"), Fault.MISCONFIGURED, "not have this model"),
        (Fail(400, "prompt is too long"), Fault.RUN_FAILED, "this much text"),
        (Drop(), Fault.UNKNOWN, "broke"),
        (Respond(body={"error": {"message": "Upstream died"}}), Fault.RUN_FAILED, "Upstream died"),
        (Respond(body={"error": {"message": "Busy", "code": 429}}), Fault.LIMIT, "Busy"),
        (Respond(body="<html>Welcome</html>"), Fault.RUN_FAILED, "not as a model does"),
        (Respond(body={"choices": [], "content": None}), Fault.RUN_FAILED, "not as a model does"),
        (
            Respond(
                body={"choices": [{"message": {"refusal": "No."}}], "content": [], "stop_reason": "refusal"}
            ),
            Fault.RUN_FAILED,
            "declined",
        ),
    ],
)
def test_each_failure_has_its_fault_and_is_sent_once(spec, model, step, fault, words):
    model.script = step
    error = failure(send, spec)
    assert (error.fault, len(model.requests)) == (fault, 1)
    assert words in str(error)


def test_a_rate_limit_says_how_long_to_wait(spec, model):
    model.script = Fail(429, headers={"Retry-After": "30"})
    assert failure(send, spec).retry_after == 30


def test_a_check_lists_the_models(spec, model):
    model.models = ["other", MODEL]
    assert check(spec) == ["other", MODEL]


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        ({"api_key": "sk-wrong"}, "refused the key (HTTP 401): Incorrect API key provided: [hidden]"),
        ({"api_key": "sk-two\nlines"}, "characters that HTTP can't carry"),
        ({"model": "scriptd"}, f"does not exist. The server offers {MODEL}."),
        ({"url": "{origin}/api"}, "the address ends in /v1"),
        ({"url": "localhost:11434"}, "not a valid http:// or https:// URL"),
    ],
)
def test_a_check_names_what_is_wrong(spec, model, wrong, words):
    error = failure(check, spec.replace(**{k: v.format(origin=model.origin) for k, v in wrong.items()}))
    assert error.fault is Fault.MISCONFIGURED
    assert words in str(error)


def test_over_a_thousand_calls_are_open_at_once(spec, model, many_files):
    everyone = asyncio.Event()

    async def answer(request):
        if model.open == 1100:
            everyone.set()
        await everyone.wait()
        return request.prompt

    async def act(adapter):
        return await asyncio.gather(*(adapter.send(make_turn(str(n))) for n in range(1100)))

    model.script = answer
    assert [reply.text for reply in run(spec, act)] == [str(n) for n in range(1100)]


@pytest.fixture
def many_files():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4096), hard))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))

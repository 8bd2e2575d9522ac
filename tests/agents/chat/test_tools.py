import pytest

from sessions_app.agents.chat import conversation
from sessions_app.agents.protocol import Fault, Reply, Usage
from tests.agents.turns import failure, make_tool, make_turn, run, send
from tests.support.model import Call, Drop, Fail, Respond, Say

ADD = Call("add", {"a": 2, "b": 3})
SEARCH = [{"type": "web_search"}]


@pytest.fixture
def turn(monkeypatch):
    monkeypatch.setattr(conversation, "WAITS", (0, 0, 0))
    return make_turn(tools=[make_tool()])


def test_calls_are_journalled_and_answered_and_usage_is_summed(spec, model):
    async def look(arguments):
        return f"Journal: {turn.journal.entries}"

    turn = make_turn(tools=[make_tool(), make_tool("look", look)])
    model.script = [Say("Let me see.", calls=(Call("look"), ADD)), Call("add", {"a": 1}), "Done"]
    assert send(spec, turn) == Reply("Done", Usage(30, 15))
    assert model.requests[0].tools == ["add", "look"]
    assert model.requests[-1].tool_results == ["Journal: ['started']", "5", "1"]
    assert turn.journal.entries[2:] == [("add", ADD.arguments, "5"), ("add", {"a": 1}, "1")]


def test_a_mistaken_call_is_explained_to_the_model_and_starts_nothing(spec, model, turn):
    model.script = [Say(calls=(Call("subtract"), Call("add", '{"a": '), Call("add", "[1]"))), "Sorry"]
    assert send(spec, turn).text == "Sorry"
    expected = ["There is no tool named subtract.", *["The arguments must be one JSON object."] * 2]
    assert model.requests[-1].tool_results == expected
    assert turn.journal.entries == []


def test_a_call_that_was_cut_off_is_not_run(spec, model, turn):
    model.script = Say("I will", calls=(ADD,), cut_off=True)
    assert send(spec, turn).cut_off
    assert turn.journal.entries == []


def test_a_model_that_never_stops_calling_is_stopped(spec, model, turn):
    model.script = ADD
    error = failure(send, spec, turn)
    assert (error.fault, error.usage) == (Fault.RUN_FAILED, Usage(200, 100))
    assert len(model.requests) == conversation.MAX_STEPS


def test_after_a_tool_has_acted_passing_failures_are_waited_out_within_the_turn(spec, model, turn):
    model.script = [ADD, Fail(503), Fail(429), Drop(), "Five"]
    assert send(spec, turn).text == "Five"
    assert turn.journal.entries == ["started", ("add", ADD.arguments, "5")]


@pytest.mark.parametrize(
    ("step", "fault"),
    [
        (Fail(503), Fault.UNKNOWN),
        (Fail(429, headers={"Retry-After": "3600"}), Fault.UNKNOWN),
        (Fail(401), Fault.MISCONFIGURED),
    ],
)
def test_after_a_tool_has_acted_no_failure_invites_a_repeat(spec, model, turn, step, fault):
    model.script = [ADD, step]
    error = failure(send, spec, turn)
    assert (error.fault, error.usage) == (fault, Usage(10, 5))


def test_a_tool_that_raises_leaves_the_outcome_unknown(spec, model):
    model.script = Call("add", {"a": "text"})
    error = failure(send, spec, make_turn(tools=[make_tool()]))
    assert error.fault is Fault.UNKNOWN
    assert "The tool add broke off" in str(error)


def test_a_long_answer_is_clipped(spec, model):
    async def dump(arguments):
        return "x" * 1_000_000

    model.script = [Call("dump"), "Done"]
    send(spec, make_turn(tools=[make_tool("dump", dump)]))
    assert len(model.requests[-1].tool_results[0]) < conversation.ANSWER_CHARACTERS + 100


@pytest.mark.parametrize(
    "refusal",
    [
        Fail(400, "library/gemma3:latest does not support tools"),
        Fail(400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'),
        Fail(404, "No endpoints found that support tool use."),
        Fail(500, "tools param requires --jinja flag"),
    ],
)
def test_a_model_that_refuses_tools_works_without_and_is_not_offered_them_again(spec, model, turn, refusal):
    async def twice(adapter):
        return [(await adapter.send(turn)).text for _ in range(2)]

    model.script = lambda request: refusal if request.tools else "Plain"
    assert run(spec, twice) == ["Plain", "Plain"]
    assert [request.tools for request in model.requests] == [["add"], [], []]


def test_a_web_search_is_never_dropped_silently(spec, model, turn):
    model.script = Fail(400, "Hosted tool 'web_search' is not supported with this model")
    assert failure(send, spec.replace(tools=SEARCH), turn).fault is Fault.MISCONFIGURED
    assert all("web_search" in request.body.decode() for request in model.requests)


@pytest.mark.parametrize("spec", ["anthropic"], indirect=True)
def test_anthropics_web_search_is_resumed_and_its_sources_are_named(spec, model, turn):
    searching = [{"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "news"}}]
    found = [
        {"type": "text", "text": "Let me look."},
        {"type": "web_search_tool_result", "tool_use_id": "s", "content": []},
        {"type": "text", "text": "It rains.", "citations": [{"url": "https://news.invalid/rain"}]},
    ]
    usage = {"input_tokens": 1, "cache_read_input_tokens": 9, "output_tokens": 2}
    model.script = [
        Respond(body={"content": searching, "stop_reason": "pause_turn", "usage": usage}),
        Respond(body={"content": found, "stop_reason": "end_turn", "usage": usage}),
    ]
    reply = send(spec.replace(tools=SEARCH), turn)
    assert reply == Reply("It rains.\n\nSources:\n- https://news.invalid/rain", Usage(20, 4))
    assert model.requests[0].tools == ["add", "web_search"]
    assert model.requests[1].json["messages"][-1] == {"role": "assistant", "content": searching}


@pytest.mark.parametrize("spec", ["openai"], indirect=True)
def test_openais_web_search_goes_through_responses_beside_other_tools(spec, model, turn):
    call = {"type": "function_call", "call_id": "c", "name": "add", "arguments": '{"a": 4}'}
    text = {"type": "output_text", "text": "Four.", "annotations": [{"url": "https://news.invalid/4"}]}
    usage = {"input_tokens": 3, "output_tokens": 2}
    model.script = [
        Respond(body={"output": [{"type": "web_search_call"}, call], "usage": usage}),
        Respond(body={"output": [{"type": "message", "content": [text]}], "usage": usage}),
    ]
    reply = send(spec.replace(tools=SEARCH), turn)
    assert reply == Reply("Four.\n\nSources:\n- https://news.invalid/4", Usage(6, 4))
    last = model.requests[-1]
    assert (last.path, last.json["tools"][-1]) == ("/v1/responses", {"type": "web_search"})
    assert last.json["input"][-2:] == [call, {"type": "function_call_output", "call_id": "c", "output": "4"}]


@pytest.mark.parametrize("spec", ["openai"], indirect=True)
def test_openais_search_models_stay_on_chat_completions(spec, model):
    send(spec.replace(tools=SEARCH, model="gpt-5-search-api"))
    assert model.requests[0].json["web_search_options"] == {}

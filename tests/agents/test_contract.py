"""What the engine may count on from every kind of agent."""

import asyncio

import pytest

from sessions_app.agents import connect
from sessions_app.agents.protocol import NO_REPLY, AgentError, Fault
from tests.agents import coding_harness, harness
from tests.agents.turns import check, failure, make_turn, run, send, until

HARNESSES = harness.HARNESSES | coding_harness.HARNESSES
# A reminder has nothing behind it that could fail or hang, and a callback has no address.
ACTING = [name for name in HARNESSES if name != "reminder"]
REMOTE = [name for name in ACTING if name != "callback"]


def kinds(names):
    return pytest.mark.parametrize("agent", names, indirect=True)


@pytest.fixture
def agent(request, tmp_path):
    with HARNESSES[request.param](tmp_path) as ready:
        yield ready


@kinds(HARNESSES)
def test_sessions_share_an_adapter_and_replies_come_back_as_they_were_given(agent):
    text = 'Grüße 🌍\n\n  <b>"two"</b> \\n {lines}'

    async def act(adapter):
        first = await adapter.send(make_turn(agent.answering(NO_REPLY), session=3))
        prompt = agent.answering(text)
        replies = await asyncio.gather(*(adapter.send(make_turn(prompt, session=n)) for n in (1, 2)))
        return [first, *replies]

    replies = run(agent.spec, act)
    assert [reply.text for reply in replies] == [NO_REPLY, text, text]
    assert not any(reply.cut_off for reply in replies)


@kinds(ACTING)
def test_a_check_delivers_nothing_and_a_send_delivers_the_prompt_once_unchanged(agent):
    prompt = agent.answering("Hello")

    async def act(adapter):
        assert all(isinstance(model, str) for model in await adapter.check())
        assert agent.received() == []
        await adapter.send(make_turn(prompt, note="It is 09:00."))

    run(agent.spec, act)
    [received] = agent.received()
    assert prompt in received


@kinds(ACTING)
def test_a_failure_names_its_cause_is_not_repeated_and_leaves_the_adapter_usable(agent):
    async def act(adapter):
        with pytest.raises(AgentError, match="Scripted failure"):
            await adapter.send(make_turn(agent.failing()))
        assert len(agent.received()) == 1
        return await adapter.send(make_turn(agent.answering("Better"), session=2))

    assert run(agent.spec, act).text == "Better"


@kinds(ACTING)
def test_cancelling_a_send_stops_the_work(agent):
    async def act(adapter):
        sending = asyncio.create_task(adapter.send(make_turn(agent.hanging())))
        await until(agent.received)
        sending.cancel()
        with pytest.raises(asyncio.CancelledError):
            await sending
        await until(agent.stopped)

    run(agent.spec, act)
    assert len(agent.received()) == 1


@kinds(REMOTE)
def test_an_agent_that_was_never_reached_has_a_known_outcome(agent):
    spec = agent.unreachable
    command = spec.values().get("command")
    for error in failure(send, spec), failure(check, spec):
        assert error.fault is (Fault.MISCONFIGURED if command else Fault.TEMPORARY)
        assert (command[0] if command else "127.0.0.1") in str(error)


@kinds(HARNESSES)
def test_an_adapter_is_made_without_a_loop_and_closes_unused(agent):
    adapter = connect(agent.spec)
    assert asyncio.run(adapter.close()) is None

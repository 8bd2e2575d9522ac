import asyncio
import threading
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

import pytest

from sessions_app.agents import callback
from sessions_app.agents.callback import Callback
from sessions_app.agents.callback.threads import DaemonThreads
from sessions_app.agents.protocol import MAX_REPLY_BYTES, NO_REPLY, Fault
from tests.agents.turns import failure, make_turn, run, send, until

SPEC = Callback()


@dataclass
class Report:
    day: date
    total: Decimal


@pytest.fixture(params=["def", "async def", "def that returns a coroutine"])
def call(request, monkeypatch):
    def call(function):
        async def asynchronous(turn):
            return function(turn)

        forms = {"def": function, "async def": asynchronous}
        monkeypatch.setitem(callback.registry, "job", forms.get(request.param, lambda t: asynchronous(t)))
        return send(SPEC, make_turn("job", inputs={"n": 1}))

    return call


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("Done", "Done"),
        (None, NO_REPLY),
        (0, "0"),
        (Report(date(2027, 1, 2), Decimal("1.50")), '{"day":"2027-01-02","total":"1.50"}'),
    ],
)
def test_the_return_value_is_the_reply(call, value, text):
    assert call(lambda turn: value).text == text


def test_the_function_is_given_the_turn(call):
    assert call(lambda turn: turn.inputs).text == '{"n":1}'


@pytest.mark.parametrize(
    "kind", [ValueError, SystemExit, KeyboardInterrupt, StopIteration, asyncio.CancelledError]
)
def test_whatever_it_raises_is_a_passing_failure(call, kind):
    def function(turn):
        raise kind

    error = failure(call, function)
    assert error.fault is Fault.TEMPORARY
    assert kind.__name__ in str(error)


def test_a_value_that_cannot_be_stored_is_not_retried(call):
    loop = []
    loop.append(loop)
    assert failure(call, lambda turn: loop).fault is Fault.RUN_FAILED
    assert failure(call, lambda turn: "x" * (MAX_REPLY_BYTES + 1)).fault is Fault.RUN_FAILED


def test_a_name_that_is_no_longer_registered_is_permanent():
    error = failure(send, SPEC, make_turn("removed"))
    assert error.fault is Fault.MISCONFIGURED
    assert "“removed” is no longer registered" in str(error)


def test_threads_are_capped_and_a_call_cancelled_while_it_waits_never_runs(monkeypatch):
    started, release = [], threading.Event()

    def block(turn):
        started.append(turn.inputs)
        release.wait(60)
        return threading.current_thread().daemon

    async def act(adapter):
        calls = [asyncio.create_task(adapter.send(make_turn("block", inputs=n))) for n in range(4)]
        await until(lambda: len(started) == 2)
        calls[0].cancel()
        calls[2].cancel()
        await asyncio.wait([calls[0], calls[2]])
        release.set()
        return [(await calls[n]).text for n in (1, 3)]

    monkeypatch.setattr(callback, "_threads", DaemonThreads(2))
    monkeypatch.setitem(callback.registry, "block", block)
    assert run(SPEC, act) == ["true", "true"]
    assert sorted(started) == [0, 1, 3]

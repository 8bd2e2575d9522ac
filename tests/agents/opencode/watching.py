"""Looks into opencode, and acts there as a person would, while a turn goes on."""

import asyncio
import threading

from tests.agents.coding_harness import again
from tests.agents.turns import run, until

PROMPT = "Count the open pull requests"


def info(opencode, turn):
    return opencode.call("GET", f"/api/session/{again(turn).external_id}")


def prompts(opencode, turn):
    path = f"/api/session/{again(turn).external_id}/message?type=user&order=asc"
    return [record["text"] for record in opencode.call("GET", path)]


def inbox(opencode, session):
    return opencode.call("GET", f"/api/session/{session}/inbox")


def is_idle(opencode):
    return not opencode.call("GET", "/api/session/active")


def type_in(opencode, session, text, delivery="queue"):
    opencode.call("POST", f"/api/session/{session}/prompt", {"text": text, "delivery": delivery})


def held(step):
    """A step that the model takes only once the event is set."""
    released = threading.Event()

    async def wait(request):
        await until(released.is_set)
        return step

    return wait, released


def during(spec, turn, ready, act):
    """What comes of a turn if `act(task)` is done once `ready()` holds."""

    async def main(adapter):
        sending = asyncio.create_task(adapter.send(turn))
        await until(lambda: sending.done() or ready())
        act(sending)
        return (await asyncio.gather(sending, return_exceptions=True))[0]

    return run(spec, main)

"""A real opencode schedules for itself, through a real server, with a scripted model."""

import asyncio
import json
import threading

from scheduling.mcp.clients import snippets
from tests.support.cluster import wait_until
from tests.support.model import Call, ModelServer
from tests.support.opencode import opencode_server

ASK, PROMPT, FOUND = "Look at the build in a bit", "Check the nightly build", "The build is green."


def test_its_prompt_reaches_the_calling_session_once_although_the_worker_is_killed(scaled, tmp_path):
    api, worker, killed = scaled.api, scaled.workers[0], threading.Event()

    async def answer(request):
        if PROMPT in request.prompt:
            while not killed.is_set():
                await asyncio.sleep(0.02)
            return FOUND
        # A new opencode offers a server's tools a moment after it has connected, so the model persists.
        if any("Scheduled." in result for result in request.tool_results):
            return "Done."
        return Call("meanwhile_schedule_task", {"name": "build", "prompt": PROMPT, "at": "in 1 second"})

    token = scaled.command("token", "create", "--for-agent").stdout.strip()
    pasted = next(each for each in snippets(scaled.url, token) if each.client == "opencode")
    servers = json.loads(pasted.text)["mcp"]["servers"]
    with ModelServer(answer) as model, opencode_server(tmp_path / "opencode", model.url, servers) as opencode:

        def prompts(session):
            records = opencode.call("GET", f"/api/session/{session}/message?type=user&order=asc")
            return [record["text"] for record in records]

        api.post("/api/agents", name="coder", kind="opencode", url=opencode.url, api_key=opencode.password)
        calling, other = (opencode.call("POST", "/api/session", {"title": "Mine"})["id"] for _ in range(2))
        wait_until(
            lambda: [s for s in opencode.call("GET", "/api/mcp") if s["status"]["status"] == "connected"]
        )
        opencode.call("POST", f"/api/session/{calling}/prompt", {"text": ASK})

        # The worst moment: opencode has the prompt, and the worker has not yet seen a reply.
        wait_until(lambda: any(PROMPT in request.prompt for request in model.requests))
        worker.kill()
        killed.set()
        worker.start()
        [result] = wait_until(lambda: api.get("/api/results")["results"])

        assert (result["success"], result["text"]) == (True, FOUND)
        assert len(api.get("/api/schedules/build/runs")["runs"][0]["attempts"]) == 2
        assert [PROMPT in text for text in prompts(calling)] == [False, True]
        assert prompts(other) == []
        assert sum(PROMPT in request.prompt for request in model.requests) == 1

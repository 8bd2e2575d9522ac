"""The agent of every benchmark: a webhook and an OpenAI-compatible model, as light as an HTTP server gets."""

import asyncio
import resource
import sys
import time
from contextlib import contextmanager

import orjson
import uvicorn

from tests.support.client import Api
from tests.support.processes import Process, free_port, wait_until
from tests.support.template import ROOT

TEXT = "The error rate is 0.2%, which is within its usual range."
REPLY = orjson.dumps({"text": TEXT})
COMPLETION = orjson.dumps(
    {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 0,
        "model": "bench",
        "choices": [{"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": TEXT}}],
        "usage": {"prompt_tokens": 1500, "completion_tokens": 15, "total_tokens": 1515},
    }
)
seen = {"lateness": [], "neighbour": None, "open": 0, "most_open": 0}


async def app(scope, receive, send):
    body, more = b"", True
    while more:
        message = await receive()
        body, more = body + message.get("body", b""), message.get("more_body")
    if scope["method"] == "GET":
        answer = orjson.dumps(seen)
    elif scope["path"] == "/hook":
        answer = await hook(orjson.loads(body)["prompt"], float(scope["query_string"].partition(b"=")[2]))
    else:
        answer = COMPLETION
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(answer))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": answer})


async def hook(prompt, delay):
    due, _, rest = prompt.partition(" ")
    seen["lateness"].append(time.time() - float(due))
    if rest == "neighbour":
        seen["neighbour"] = seen["lateness"][-1]
    if delay:
        seen["open"] += 1
        seen["most_open"] = max(seen["most_open"], seen["open"])
        await asyncio.sleep(delay)
        seen["open"] -= 1
    return REPLY


@contextmanager
def receiving(folder):
    """Its Api: `get("/")` tells what it has seen."""
    port = free_port()
    with Process("receiver", [sys.executable, "-m", __name__, port], folder, cwd=ROOT) as process:
        wait_until(lambda: "running" in process.log())
        yield Api(f"http://127.0.0.1:{port}")


def allow_many_sockets():
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 20_000), most))


if __name__ == "__main__":
    allow_many_sockets()
    uvicorn.run(
        app, port=int(sys.argv[1]), backlog=4096, access_log=False, lifespan="off", timeout_keep_alive=60
    )

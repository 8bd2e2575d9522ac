"""The part that scripted servers share: a thread on loopback, a script, and a record of requests."""

import asyncio
import inspect
import json
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from aiohttp import web

from .processes import PATIENCE


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: Mapping[str, str]
    body: bytes
    at: float = field(default_factory=time.time)
    abandoned: bool = False  # The caller hung up before the answer.

    @cached_property
    def json(self):
        return json.loads(self.body)


@dataclass
class Respond:
    """A response given exactly: a dict or list goes as JSON, a str as plain text."""

    status: int = 200
    body: object = b""
    headers: dict = field(default_factory=dict)
    delay: float = 0


@dataclass
class Drop:
    """Read the request, then close the connection without a word."""

    delay: float = 0


@dataclass
class Hang:
    """Never answer."""

    delay: float = 3600


class ScriptedServer:
    """Use as a context manager, or call `start` and `stop`.

    `script` is a list of steps, one a request, whose last repeats; or a function from the request to a step,
    which may be async and must not block. It can be replaced at any time.
    """

    default = None
    request_class = Request

    def __init__(self, script=None, *, port=0):
        self.script = script
        self.port = port
        self.requests = []
        self.open = 0
        self.most_open = 0

    @property
    def script(self):
        return self._script

    @script.setter
    def script(self, script):
        script = self.default if script is None else script
        self._script = script if callable(script) else list(script) if isinstance(script, list) else [script]

    @property
    def origin(self):
        return f"http://127.0.0.1:{self.port}"

    def start(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._listen(), self._loop).result()
        return self

    def stop(self):
        if self._loop.is_closed():
            return
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.stop()

    def wait_for(self, count=1, timeout=PATIENCE):
        """The requests, once there are this many."""
        deadline = time.monotonic() + timeout
        while len(self.requests) < count:
            assert time.monotonic() < deadline, f"Only {len(self.requests)} of {count} requests arrived"
            time.sleep(0.01)
        return self.requests

    def unscripted(self, request):
        """A response to a request that is neither recorded nor given to the script, or None."""

    def render(self, step, request):
        """The Respond for a step of the subclass's own kind."""
        raise NotImplementedError

    async def _listen(self):
        server = web.Server(self._handle, handler_cancellation=True, access_log=None)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port, backlog=4096).start()
        self.port = self._runner.addresses[0][1]

    async def _handle(self, raw):
        request = self.request_class(
            raw.method, raw.path, dict(raw.query), raw.headers, await raw.content.read()
        )
        step = self.unscripted(request) or await self._play(request)
        if isinstance(step, Drop | Hang):
            raw.transport.abort()
            return web.Response()
        step = step if isinstance(step, Respond) else self.render(step, request)
        if isinstance(step.body, dict | list):
            return web.json_response(step.body, status=step.status, headers=step.headers)
        content = {"text" if isinstance(step.body, str) else "body": step.body}
        return web.Response(status=step.status, headers=step.headers, **content)

    async def _play(self, request):
        self.requests.append(request)
        self.open += 1
        self.most_open = max(self.most_open, self.open)
        try:
            script = self.script
            step = script if callable(script) else script.pop(0) if len(script) > 1 else script[0]
            step = step(request) if callable(step) else step
            step = await step if inspect.isawaitable(step) else step
            if delay := getattr(step, "delay", 0):
                await asyncio.sleep(delay)
            return step
        except asyncio.CancelledError:
            request.abandoned = True
            raise
        finally:
            self.open -= 1

"""Serves Django from a fixed pool of threads, because its ASGI handler can't reuse database connections."""

import asyncio
import json
import os
from collections.abc import Awaitable, Callable, MutableMapping
from contextlib import suppress
from typing import Any, cast

from a2wsgi import WSGIMiddleware
from django.conf import settings
from django.core.wsgi import get_wsgi_application

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[Message, Receive, Send], Awaitable[None]]

THREADS = 16
LINGER_SECONDS = 2


class WholeRequests:
    """Reads each body, up to a limit, before a thread takes the request. WSGI can't read chunked bodies."""

    def __init__(self, inner: Application, limit: int) -> None:
        self.inner = inner
        self.limit = limit

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.inner(scope, receive, send)
        if int(dict(scope["headers"]).get(b"content-length", 0)) > self.limit:
            return await self.refuse(receive, send, more=True)
        body, more = bytearray(), True
        while more:
            message = await receive()
            if message["type"] == "http.disconnect":
                return None
            body += message.get("body", b"")
            more = message.get("more_body", False)
            if len(body) > self.limit:
                return await self.refuse(receive, send, more=more)

        async def whole() -> Message:
            return {"type": "http.request", "body": body}

        return await self.inner(for_wsgi(scope, len(body)), whole, send)

    async def refuse(self, receive: Receive, send: Send, *, more: bool) -> None:
        detail = f"The request is larger than the limit of {self.limit:,} bytes."
        body = json.dumps({"detail": detail, "fields": {}}).encode()
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": 413, "headers": headers})
        await send({"type": "http.response.body", "body": body, "more_body": True})
        # Hanging up on a client that is still sending would keep it from reading the answer.
        with suppress(TimeoutError):
            async with asyncio.timeout(LINGER_SECONDS):
                while more:
                    more = (await receive()).get("more_body", False)
        await send({"type": "http.response.body"})


def for_wsgi(scope: Message, length: int) -> Message:
    # WSGI spells - as _, so a name with _ could pose as a header that the proxy sets.
    headers = [
        (name, value)
        for name, value in scope["headers"]
        if name not in {b"content-length", b"transfer-encoding"} and b"_" not in name
    ]
    return {**scope, "headers": [*headers, (b"content-length", b"%d" % length)]}


os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
threaded = WSGIMiddleware(cast("Any", get_wsgi_application()), workers=THREADS)
application = WholeRequests(cast("Application", threaded), settings.DATA_UPLOAD_MAX_MEMORY_SIZE)

"""Pass a Django request to the MCP SDK, which is an ASGI application."""

import httpx2
from django.http import HttpRequest, HttpResponse
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import Receive, Scope, Send

from sessions_app.access import Actor

from .server import server


async def exchange(request: HttpRequest, actor: Actor) -> HttpResponse:
    manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)

    async def application(scope: Scope, receive: Receive, send: Send) -> None:
        await manager.handle_request({**scope, "state": {"actor": actor}}, receive, send)

    headers = httpx2.Headers(dict(request.headers), encoding="latin-1")
    passed = httpx2.Request("POST", "/mcp", headers=headers, content=request.body)
    async with manager.run():
        answer = await httpx2.ASGITransport(application).handle_async_request(passed)
    return HttpResponse(await answer.aread(), status=answer.status_code, headers=dict(answer.headers))

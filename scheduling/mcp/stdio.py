"""`meanwhile mcp`: passes a client's calls on to a running server. It needs no database, and no Django."""

import asyncio
import os
import sys
from typing import Any

import httpx2
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from .clients import endpoint_of
from .identity import SESSION_HINT, identity

TIMEOUT = httpx2.Timeout(60, connect=5)
WHICH_TOKEN = "It must be an agent's token, which `meanwhile token create --for-agent` makes."


class Unavailable(Exception):
    """The server gave no MCP answer. The text says what to fix."""


class Relay:
    def __init__(self, url: str, client: httpx2.AsyncClient) -> None:
        self.endpoint = endpoint_of(url)
        self.client = client

    async def list_tools(self, context: ServerRequestContext[Any], params: object) -> types.ListToolsResult:
        try:
            return types.ListToolsResult.model_validate(await self.ask("tools/list", {}))
        except Unavailable as error:
            raise MCPError(types.INTERNAL_ERROR, str(error)) from None

    async def call_tool(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        hint = {key: value for key, value in (context.meta or {}).items() if key == SESSION_HINT}
        call = {"name": params.name, "arguments": params.arguments or {}, "_meta": hint}
        try:
            return types.CallToolResult.model_validate(await self.ask("tools/call", call))
        except Unavailable as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)

    async def ask(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        response = await self._post({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        if response.status_code in {401, 403}:
            raise Unavailable(f"{self.endpoint} refused MEANWHILE_TOKEN. {WHICH_TOKEN}")
        if response.status_code == 413:
            raise Unavailable("That call is too large.")
        try:
            reply = types.jsonrpc_message_adapter.validate_json(response.content)
        except ValueError:
            reply = None
        if isinstance(reply, types.JSONRPCResponse):
            return reply.result
        if isinstance(reply, types.JSONRPCError):
            raise MCPError(reply.error.code, reply.error.message)
        raise Unavailable(
            f"{self.endpoint} answered with status {response.status_code}, and not as Meanwhile does. "
            "Is MEANWHILE_URL its public address?"
        )

    async def _post(self, message: dict[str, Any]) -> httpx2.Response:
        try:
            return await self.client.post(self.endpoint, json=message)
        except (httpx2.UnsupportedProtocol, httpx2.InvalidURL):
            raise Unavailable("MEANWHILE_URL must be like https://meanwhile.example.com.") from None
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            raise Unavailable(
                f"Meanwhile can't be reached at {self.endpoint} ({error or 'timed out'}). "
                "Start it with `meanwhile serve`, or set MEANWHILE_URL."
            ) from None
        except httpx2.HTTPError:
            raise Unavailable(
                f"{self.endpoint} gave no answer, so the call may or may not have taken effect. "
                "Check with list_schedules before you repeat it."
            ) from None


async def serve(url: str, token: str) -> None:
    headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
    async with httpx2.AsyncClient(headers=headers, timeout=TIMEOUT, trust_env=False) as client:
        relay = Relay(url, client)
        await relay.ask("ping", {})
        server: Server[Any] = Server(
            **identity(), on_list_tools=relay.list_tools, on_call_tool=relay.call_tool
        )
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())


def main() -> None:
    token = os.environ.get("MEANWHILE_TOKEN", "").strip()
    if not (token and token.isascii() and token.isprintable()):
        sys.exit(f"Set MEANWHILE_TOKEN. {WHICH_TOKEN}")
    if not (url := os.environ.get("MEANWHILE_URL", "").strip()):
        from config import home  # Imported late: it makes the home folder, which a remote client lacks.

        url = home.served_address()
    try:
        asyncio.run(serve(url, token))
    except Unavailable as error:
        sys.exit(str(error))

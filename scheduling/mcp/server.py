"""The MCP server, which lists and calls the scheduling tools."""

from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

from asgiref.sync import sync_to_async
from django.db import transaction
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server

from scheduling.failures import as_refusal
from scheduling.tools import TOOLS, SchedulingTool, explain
from sessions_app.access import Actor
from sessions_app.errors import Refusal

from .caller import locate
from .identity import SESSION_HINT, identity


def describe(tool: SchedulingTool) -> types.Tool:
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=tool.input_schema,
        output_schema=tool.output_schema,
        annotations=types.ToolAnnotations(
            read_only_hint=tool.read_only,
            destructive_hint=tool.destructive,
            idempotent_hint=tool.idempotent,
            open_world_hint=False,
        ),
    )


async def list_tools(context: ServerRequestContext[Any], params: object) -> types.ListToolsResult:
    return types.ListToolsResult(tools=[describe(tool) for tool in TOOLS.values()])


async def call_tool(
    context: ServerRequestContext[Any], params: types.CallToolRequestParams
) -> types.CallToolResult:
    if params.name not in TOOLS:
        raise MCPError(types.INVALID_PARAMS, f"There is no such tool. There are: {', '.join(TOOLS)}.")
    assert context.request is not None
    hint = dict(context.meta or {}).get(SESSION_HINT)
    # Back on the request's own thread, and so on its database connection.
    return await sync_to_async(_call)(
        TOOLS[params.name], context.request.state.actor, params.arguments or {}, hint
    )


def _call(tool: SchedulingTool, actor: Actor, given: Mapping[str, Any], hint: object) -> types.CallToolResult:
    try:
        arguments = tool.read(given)
        # A refused call leaves no session bound.
        with nullcontext() if tool.read_only else transaction.atomic():
            answer = tool.call(locate(actor, hint, arguments), arguments)
    except Exception as error:  # The SDK would send its text to the caller.
        text = explain(actor, error) if isinstance(error, Refusal) else as_refusal(error).detail
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)
    return types.CallToolResult(
        content=[types.TextContent(text=answer.as_text())], structured_content=answer.model_dump(mode="json")
    )


server: Server[Any] = Server(**identity(), on_list_tools=list_tools, on_call_tool=call_tool)

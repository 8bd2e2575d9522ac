"""Anthropic's Messages."""

from collections.abc import Sequence

from ..protocol import Tool
from .dialect import Json, Step, ToolCall, describe, known, text_of, with_sources

MAX_TOKENS = 8192
WEB_SEARCH = {"type": "web_search_20250305", "name": "web_search", "max_uses": 10}


class Messages:
    path = "messages"
    length_field = "max_tokens"

    def write(self, system: str, messages: list[Json], tools: Sequence[Tool], search: bool) -> Json:
        body: Json = {"messages": messages, "max_tokens": MAX_TOKENS}
        if system:
            body["system"] = system
        if tools or search:
            offered = [describe(tool, "input_schema") for tool in tools]
            body["tools"] = [*offered, WEB_SEARCH] if search else offered
        return body

    def read(self, body: Json) -> Step:
        blocks, reason = body["content"], body.get("stop_reason")
        # What the model says before its last search ("Let me look that up") is no part of the answer.
        searches = [index for index, block in enumerate(blocks) if block["type"] == "web_search_tool_result"]
        answer = blocks[searches[-1] :] if searches else blocks
        return Step(
            with_sources(
                text_of(answer), [note for block in answer for note in block.get("citations") or ()]
            ),
            [{"role": "assistant", "content": blocks}],
            [ToolCall(b["id"], str(b["name"]), b["input"]) for b in blocks if b["type"] == "tool_use"],
            counts(body.get("usage") or {}),
            cut_off=reason in ("max_tokens", "model_context_window_exceeded"),
            refused=reason == "refusal",
            paused=reason == "pause_turn",
        )

    def answers(self, answered: Sequence[tuple[ToolCall, str]]) -> list[Json]:
        results = [
            {"type": "tool_result", "tool_use_id": call.id, "content": text} for call, text in answered
        ]
        return [{"role": "user", "content": results}]


def counts(usage: Json) -> dict[str, int]:
    found = known(
        input_tokens=usage.get("input_tokens"),
        output_tokens=usage.get("output_tokens"),
        cache_read_tokens=usage.get("cache_read_input_tokens"),
        cache_write_tokens=usage.get("cache_creation_input_tokens"),
        web_searches=(usage.get("server_tool_use") or {}).get("web_search_requests"),
    )
    if "input_tokens" in found:  # Anthropic alone leaves cached tokens out of this figure.
        found["input_tokens"] += found.get("cache_read_tokens", 0) + found.get("cache_write_tokens", 0)
    return found

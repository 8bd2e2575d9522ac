"""OpenAI's Chat Completions, which most servers speak."""

from collections.abc import Sequence

from ..protocol import Tool
from ..usage import amount
from .dialect import Json, Step, ToolCall, describe, known, text_of, with_sources


class Completions:
    path = "chat/completions"
    length_field = "max_tokens"

    def write(self, system: str, messages: list[Json], tools: Sequence[Tool], search: bool) -> Json:
        body: Json = {"messages": [{"role": "system", "content": system}, *messages] if system else messages}
        if tools:
            body["tools"] = [{"type": "function", "function": describe(tool)} for tool in tools]
        if search:
            body["web_search_options"] = {}
        return body

    def read(self, body: Json) -> Step:
        choice, usage = body["choices"][0], body.get("usage") or {}
        message = choice["message"]
        content = message.get("content") or message.get("refusal") or ""
        text = content if isinstance(content, str) else text_of(content)
        return Step(
            with_sources(text, [note.get("url_citation", {}) for note in message.get("annotations") or ()]),
            # Whole, because some providers need their reasoning fields back.
            [{name: value for name, value in message.items() if value or name == "content"}],
            [
                ToolCall(call.get("id", ""), str(call["function"]["name"]), call["function"].get("arguments"))
                for call in message.get("tool_calls") or ()
            ],
            known(
                input_tokens=usage.get("prompt_tokens"),
                output_tokens=usage.get("completion_tokens"),
                cache_read_tokens=(usage.get("prompt_tokens_details") or {}).get("cached_tokens"),
            ),
            cost=amount(usage.get("cost")),
            cut_off=choice.get("finish_reason") in ("length", "error"),
            refused=bool(message.get("refusal")) or choice.get("finish_reason") == "content_filter",
        )

    def answers(self, answered: Sequence[tuple[ToolCall, str]]) -> list[Json]:
        return [{"role": "tool", "tool_call_id": call.id, "content": answer} for call, answer in answered]

"""OpenAI's Responses, the only API in which its ordinary models can search the web."""

from collections.abc import Sequence

from ..protocol import Tool
from ..usage import amount
from .dialect import Json, Step, ToolCall, describe, known, text_of, with_sources


class Responses:
    path = "responses"
    length_field = "max_output_tokens"

    def write(self, system: str, messages: list[Json], tools: Sequence[Tool], search: bool) -> Json:
        offered = [{"type": "function", "strict": False, **describe(tool)} for tool in tools]
        return {
            "instructions": system or None,
            "input": messages,
            "tools": [*offered, {"type": "web_search"}] if search else offered,
            # The provider keeps nothing, so its reasoning has to travel with the conversation.
            "store": False,
            "include": ["reasoning.encrypted_content"],
        }

    def read(self, body: Json) -> Step:
        output, usage = body["output"], body.get("usage") or {}
        parts = [part for item in output if item["type"] == "message" for part in item["content"]]
        refusal = "".join(part["refusal"] for part in parts if part["type"] == "refusal")
        citations = [note for part in parts for note in part.get("annotations") or ()]
        return Step(
            refusal or with_sources(text_of(parts, "output_text"), citations),
            output,
            [
                ToolCall(item["call_id"], str(item["name"]), item["arguments"])
                for item in output
                if item["type"] == "function_call"
            ],
            known(
                input_tokens=usage.get("input_tokens"),
                output_tokens=usage.get("output_tokens"),
                cache_read_tokens=(usage.get("input_tokens_details") or {}).get("cached_tokens"),
                web_searches=sum(item["type"] == "web_search_call" for item in output),
            ),
            cost=amount(usage.get("cost")),
            cut_off=body.get("status") == "incomplete",
            refused=bool(refusal),
        )

    def answers(self, answered: Sequence[tuple[ToolCall, str]]) -> list[Json]:
        return [
            {"type": "function_call_output", "call_id": call.id, "output": text} for call, text in answered
        ]

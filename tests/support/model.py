"""A scripted model that speaks OpenAI's chat completions (also streamed) and Anthropic's messages.

with ModelServer([Call("list_schedules"), Fail(503), "You have none."]) as model:
    ...  # Give an agent model.url, and the model MODEL.
    assert model.requests[-1].tool_results == ["[]"]
"""

import json
from dataclasses import dataclass, field
from itertools import count

from .scripted import Drop, Hang, Request, Respond, ScriptedServer

__all__ = ["MODEL", "Call", "Drop", "Fail", "Hang", "ModelServer", "Respond", "Say"]

MODEL = "scripted"
call_ids = (f"call_{number}" for number in count(1))


@dataclass
class Call:
    """A tool call. Arguments given as a str are sent as they are, to OpenAI's clients."""

    name: str
    arguments: dict | str = field(default_factory=dict)


@dataclass
class Say:
    text: str = ""
    calls: tuple = ()
    delay: float = 0
    cut_off: bool = False
    input_tokens: int = 10
    output_tokens: int = 5


@dataclass
class Fail:
    status: int = 500
    message: str = "Scripted failure"
    code: str = "api_error"
    headers: dict = field(default_factory=dict)
    delay: float = 0


def text_of(content):
    if isinstance(content, list):
        return "".join(part.get("text", "") for part in content)
    return content or ""


class ModelRequest(Request):
    """A request, read the same way for both APIs."""

    @property
    def anthropic(self):
        return self.path.endswith("/messages")

    @property
    def messages(self):
        """(role, text) pairs, without the system text."""
        pairs = [(message["role"], text_of(message.get("content"))) for message in self.json["messages"]]
        return [pair for pair in pairs if pair[0] not in ("system", "developer")]

    @property
    def system(self):
        found = [m["content"] for m in self.json["messages"] if m["role"] in ("system", "developer")]
        return "\n".join(map(text_of, found)) or text_of(self.json.get("system"))

    @property
    def prompt(self):
        """The last thing that the user said."""
        return next(text for role, text in reversed(self.messages) if role == "user" and text)

    @property
    def tools(self):
        return [tool.get("function", tool).get("name") for tool in self.json.get("tools", [])]

    @property
    def tool_results(self):
        results = []
        for message in self.json["messages"]:
            if message["role"] == "tool":
                results.append(message["content"])
            elif isinstance(message.get("content"), list):
                results += [part["content"] for part in message["content"] if part["type"] == "tool_result"]
        return [text_of(result) for result in results]


class ModelServer(ScriptedServer):
    """A step is a str, a Call, a Say, a Fail, a Respond, a Drop or a Hang. `requests` holds only prompts."""

    default = "Hello from the model."
    request_class = ModelRequest

    def __init__(self, script=None, *, port=0, key=None, models=(MODEL,)):
        super().__init__(script, port=port)
        self.key = key
        self.models = list(models)

    @property
    def url(self):
        return f"{self.origin}/v1"

    def unscripted(self, request):
        given = request.headers.get("x-api-key") or request.headers.get("Authorization", "")
        given = given.removeprefix("Bearer ")
        if self.key and given != self.key:
            return self.render(Fail(401, f"Incorrect API key provided: {given}", "invalid_api_key"), request)
        if request.path == "/v1/models":
            listed = [{"id": name, "object": "model", "type": "model"} for name in self.models]
            return Respond(body={"object": "list", "data": listed, "has_more": False})
        if request.path not in ("/v1/chat/completions", "/v1/messages", "/v1/responses"):
            return Respond(404, "Not found")
        if b'"Say OK."' in request.body and request.json.get("max_tokens") == 16:  # An agent's test.
            name = request.json["model"]
            missing = Fail(404, f"The model `{name}` does not exist", "model_not_found")
            return self.render("OK" if name in self.models else missing, request)
        return None

    def render(self, step, request):
        if isinstance(step, Fail):
            error = {"type": step.code, "code": step.code, "message": step.message}
            return Respond(step.status, {"type": "error", "error": error}, step.headers)
        say = Say(step) if isinstance(step, str) else Say(calls=(step,)) if isinstance(step, Call) else step
        model = request.json.get("model")
        if request.anthropic:
            return Respond(body=anthropic_message(say, model))
        completion = openai_completion(say, model)
        return streamed(completion) if request.json.get("stream") else Respond(body=completion)


def anthropic_message(say, model):
    content = [{"type": "text", "text": say.text}] if say.text else []
    for call in say.calls:
        content.append({"type": "tool_use", "id": next(call_ids), "name": call.name, "input": call.arguments})
    return {
        "id": "msg_scripted",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": content,
        "stop_reason": "max_tokens" if say.cut_off else "tool_use" if say.calls else "end_turn",
        "usage": {"input_tokens": say.input_tokens, "output_tokens": say.output_tokens},
    }


def openai_completion(say, model):
    message = {"role": "assistant", "content": say.text or None}
    for call in say.calls:
        arguments = call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)
        function = {"name": call.name, "arguments": arguments}
        message.setdefault("tool_calls", []).append(
            {"id": next(call_ids), "type": "function", "function": function}
        )
    reason = "length" if say.cut_off else "tool_calls" if say.calls else "stop"
    return {
        "id": "chatcmpl-scripted",
        "object": "chat.completion",
        "created": 0,
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {
            "prompt_tokens": say.input_tokens,
            "completion_tokens": say.output_tokens,
            "total_tokens": say.input_tokens + say.output_tokens,
        },
    }


def streamed(completion):
    choice, usage = completion.pop("choices")[0], completion.pop("usage")
    for index, call in enumerate(choice["message"].get("tool_calls", [])):
        call["index"] = index
    chunks = [
        {"choices": [{"index": 0, "delta": choice["message"], "finish_reason": None}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}], "usage": usage},
    ]
    events = [json.dumps(completion | {"object": "chat.completion.chunk"} | chunk) for chunk in chunks]
    body = "".join(f"data: {event}\n\n" for event in [*events, "[DONE]"])
    return Respond(body=body.encode(), headers={"Content-Type": "text/event-stream"})

"""The OpenAPI schema: requests from the inputs that read them, answers from the operations' return types."""

import inspect
from functools import cache
from typing import Any, get_type_hints

from django.conf import settings
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import OpenApiParameter

from scheduling.actions.agent_inputs import Command
from scheduling.actions.inputs import Duration
from scheduling.timing import MAX_PHRASE

from .endpoint import Endpoint, Operation
from .shapes import Error

Json = dict[str, Any]

ERRORS = {
    400: "Bad input, or an unknown field or parameter.",
    401: "No token, or one that is not valid.",
    403: "This token may not do that.",
    404: "There is no such thing, or it is someone else's.",
    409: "It conflicts with how things stand.",
    413: "The body is larger than 1 MiB.",
    503: "The database is unreachable, busy or out of disk space.",
}
TEXT = {"type": "string"}
WHEN = {
    "type": ["string", "object"],
    "maxLength": MAX_PHRASE,
    "properties": {
        **dict.fromkeys(["at", "cron", "start"], TEXT),
        **{name: {"type": ["string", "number"]} for name in ("in", "every")},
        **{name: {"type": ["array", "string"], "items": TEXT} for name in ("between", "days")},
    },
}
# What the fields of these names take, where their classes can't say.
FIELDS: dict[str, Json] = {
    "when": WHEN,
    "interval": WHEN,
    "ends": {
        "type": ["object", "null"],
        "properties": {"after": TEXT, "at": TEXT, "times": {"type": "integer", "minimum": 1}},
    },
    "session": {"type": ["integer", "string", "null"]},
    "inputs": {},
}
EXAMPLES: dict[str, Json] = {
    "ScheduleInput": {"name": "stretch", "prompt": "Stand up", "when": "every 45m", "agent": "reminder"},
    "ScheduleEditInput": {"status": "paused"},
    "PreviewInput": {"when": "every weekday at 9am", "timezone": "Europe/Paris"},
    "SessionInput": {"title": "Plans"},
    "MessageInput": {"text": "What changed today?"},
    "AgentInput": {"name": "local", "kind": "chat", "url": "http://127.0.0.1:8080/v1"},
    "AgentEditInput": {"max_concurrency": 4},
    "AccountInput": {"timezone": "Europe/Paris"},
    "TokenInput": {"name": "laptop"},
}
# Each answer's type, until `add_shapes` puts its schema there.
SHAPE = "x-shape"


class Schema(AutoSchema):
    @property
    def operation(self) -> Operation:
        assert isinstance(self.view, Endpoint)
        return self.view.operations[self.method.lower()]

    def get_operation_id(self) -> str:
        return self.operation.function.__name__ + ("_by_put" if self.method == "PUT" else "")

    def get_summary(self) -> str:
        return inspect.cleandoc(self.operation.function.__doc__ or "").partition("\n")[0]

    def get_description(self) -> str:  # type: ignore[override]
        return inspect.cleandoc(self.operation.function.__doc__ or "").partition("\n")[2].strip()

    def get_tags(self) -> list[str]:
        return [self.operation.function.__module__.rpartition(".")[2]]

    def get_auth(self) -> list[Any]:
        return [] if self.operation.is_public else [{"token": []}, {"browser": []}]

    def get_override_parameters(self) -> list[Any]:
        ids = [OpenApiParameter("id", int, OpenApiParameter.PATH)] if "{id}" in self.path else []
        return [*ids, self.operation.query]

    def get_request_serializer(self) -> Any:
        return self.operation.body and {"application/json": self.operation.body}

    def get_response_serializers(self) -> None:
        """Answers are shapes, not serializers."""

    def _get_response_bodies(self, direction: Any = "response") -> Json:
        shape = get_type_hints(self.operation.function)["return"]
        codes = [400] if self.operation.is_public else [400, 401, 403, 503]
        codes += [404] * ("{" in self.path) + [409, 413] * (self.method != "GET")
        return {
            **{str(code): _answer(shape, self.get_summary()) for code in self.operation.statuses},
            **{str(code): _answer(Error, ERRORS[code]) for code in sorted(codes)},
        }

    def _map_serializer(self, serializer: Any, direction: Any, bypass_extensions: bool = False) -> Json:
        schema: Json = super()._map_serializer(serializer, direction, bypass_extensions)  # type: ignore[no-untyped-call]
        echo = {"readOnly": True, "description": "Ignored, so that what was read can be sent back."}
        properties = schema.setdefault("properties", {})
        properties |= dict.fromkeys(sorted(serializer.ignored - properties.keys()), echo)
        if example := EXAMPLES.get(type(serializer).__name__):
            schema["examples"] = [example]
        return schema | {"additionalProperties": False}

    def _map_serializer_field(self, field: Any, direction: Any, bypass_extensions: bool = False) -> Json:
        schema: Json = super()._map_serializer_field(field, direction, bypass_extensions)  # type: ignore[no-untyped-call]
        schema.pop("x-spec-enum-id", None)
        if isinstance(field, Duration):
            seconds = {"exclusiveMinimum": 0, "maximum": field.longest.total_seconds()}
            described = {"description": "A duration such as `10m`, or seconds.", "examples": ["10m"]}
            return {"type": ["string", "number", "null"], **seconds, **described}
        if isinstance(field, Command):
            return schema | {"type": ["array", "string", "null"]}
        if field.field_name in FIELDS and schema.get("type") != "integer":
            return {"description": field.help_text, **FIELDS[field.field_name]}
        return schema


def add_shapes(result: Json, **_: object) -> Json:
    from pydantic import TypeAdapter

    result["paths"] = {path.rstrip("/"): methods for path, methods in result["paths"].items()}
    bodies = [
        body
        for methods in result["paths"].values()
        for described in methods.values()
        for answer in described["responses"].values()
        for body in answer.get("content", {}).values()
    ]
    shapes = dict.fromkeys(body[SHAPE] for body in bodies)
    schemas, named = TypeAdapter.json_schemas(
        [(shape, "serialization", TypeAdapter(shape)) for shape in shapes],
        ref_template="#/components/schemas/{model}",
    )
    for body in bodies:
        body["schema"] = schemas[body.pop(SHAPE), "serialization"]
    result["components"]["schemas"] |= named["$defs"]
    result["components"]["securitySchemes"] = {
        "token": {"type": "http", "scheme": "bearer"},
        "browser": {"type": "apiKey", "in": "cookie", "name": settings.SESSION_COOKIE_NAME},
    }
    return result


@cache
def document() -> Json:
    schema: Json = SchemaGenerator().get_schema(public=True)  # type: ignore[no-untyped-call]
    return schema


def _answer(shape: Any, description: str) -> Json:
    content = {} if shape is type(None) else {"content": {"application/json": {SHAPE: shape}}}
    return {"description": description, **content}

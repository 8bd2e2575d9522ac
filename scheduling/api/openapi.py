"""The OpenAPI schema: what drf-spectacular can't tell from the views and serializers by itself."""

from typing import Any

from django.utils.text import camel_case_to_spaces
from drf_spectacular.authentication import SessionScheme
from drf_spectacular.extensions import OpenApiAuthenticationExtension, OpenApiSerializerFieldExtension
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.plumbing import ResolvedComponent
from drf_spectacular.utils import Direction, OpenApiParameter
from rest_framework import serializers

from scheduling.actions.agent_serializers import Command
from scheduling.definition.values import Duration
from scheduling.timing import MAX_PHRASE
from sessions_app.inputs import Input

from .base import ActorViewSet
from .schedule_serializers import DefinitionSerializer, ScheduleSerializer

Json = dict[str, Any]

ERRORS = {
    400: "Bad input, or an unknown field or parameter.",
    401: "No token, or one that is not valid.",
    403: "This token may not do that.",
    404: "There is no such thing, or it is someone else's.",
    409: "It conflicts with how things stand.",
    412: "It has changed since the `ETag` in `If-Match` was read.",
    413: "The body is larger than 1 MiB.",
    422: "The `Idempotency-Key` was used for another request.",
    503: "The database is unreachable, busy or out of disk space.",
}
TEXT = {"type": "string"}
ERROR = {
    "type": "object",
    "properties": {
        "detail": TEXT,
        "fields": {"type": "object", "additionalProperties": {"type": "array", "items": TEXT}},
    },
    "required": ["detail", "fields"],
}
ECHO = {"readOnly": True, "description": "Ignored, so that what was read can be sent back."}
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
        "type": ["object"],
        "properties": {"after": TEXT, "at": TEXT, "times": {"type": "integer", "minimum": 1}},
    },
    "session": {"type": ["integer", "string"]},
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
OPERATION_IDS = {
    "list": "list_{}s",
    "retrieve": "get_{}",
    "update": "update_{}_by_put",
    "partial_update": "update_{}",
    "destroy": "delete_{}",
}


class Schema(AutoSchema):
    view: Any

    def get_operation_id(self) -> str:
        noun = camel_case_to_spaces(type(self.view).__name__.removesuffix("ViewSet")).replace(" ", "_")
        name = OPERATION_IDS.get(self.view.action, self.view.action + "_{}").format(noun)
        # Generated clients know a schedule's runs as `list_runs`.
        return {"list_schedule_runs": "list_runs", "list_runs": "list_all_runs"}.get(name, name)

    def get_summary(self) -> str:
        return self.get_operation_id().replace("_", " ").capitalize()

    def get_tags(self) -> list[str]:
        return [self.view.__module__.rpartition(".")[2].replace("history", "schedules")]

    def get_override_parameters(self) -> list[Any]:
        ids = [OpenApiParameter("id", int, OpenApiParameter.PATH)] if "{id}" in self.path else []
        return [*ids, self.view.list_query] if self.view.action == "list" else ids

    def get_request_serializer(self) -> Any:
        return self.view.bodies.get(self.view.action)

    def get_paginated_name(self, serializer_name: str) -> str:
        return f"{serializer_name}s"

    def resolve_serializer(
        self, serializer: Any, direction: Direction, bypass_extensions: bool = False
    ) -> ResolvedComponent:
        component = super().resolve_serializer(serializer, direction, bypass_extensions)
        serializer, schema = component.object, component.schema
        for name, field in serializer.fields.items():
            schema["properties"][name] = _described(name, field, schema["properties"][name])
        if isinstance(serializer, ScheduleSerializer):
            definition = self.resolve_serializer(DefinitionSerializer, direction).schema
            schema["properties"] = definition["properties"] | schema["properties"]
        if isinstance(serializer, serializers.ModelSerializer):
            # An answer has every field, whether or not the model has a default for it.
            schema["required"] = list(schema["properties"])
        if isinstance(serializer, Input):
            schema["properties"] |= dict.fromkeys(sorted(serializer.ignored - {*serializer.fields}), ECHO)
            schema["additionalProperties"] = False
        if component.name in EXAMPLES:
            schema["examples"] = [EXAMPLES[component.name]]
        return component


def _described(name: str, field: Any, schema: Json) -> Json:
    schema.pop("x-spec-enum-id", None)
    if isinstance(field, serializers.JSONField):
        # Any value or null, of which null would be both.
        schema.pop("oneOf", None)
    if name in FIELDS and isinstance(field, serializers.JSONField | serializers.CharField):
        return schema | FIELDS[name] | {"type": FIELDS[name]["type"] + ["null"] * field.allow_null}
    return schema


class TokenScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = "scheduling.api.authentication.Bearer"
    name = "token"

    def get_security_definition(self, auto_schema: AutoSchema) -> Json:
        return {"type": "http", "scheme": "bearer"}


class BrowserScheme(SessionScheme):  # type: ignore[no-untyped-call]
    target_class = "scheduling.api.authentication.Browser"
    name = "browser"


class DurationSchema(OpenApiSerializerFieldExtension):  # type: ignore[no-untyped-call]
    target_class = Duration

    def map_serializer_field(self, auto_schema: AutoSchema, direction: Direction) -> Json:
        described = {"description": "A duration such as `10m`, or seconds.", "examples": ["10m"]}
        seconds = {"exclusiveMinimum": 0, "maximum": self.target.longest.total_seconds()}
        return {"type": ["string", "number"], **seconds, **described}


class CommandSchema(OpenApiSerializerFieldExtension):  # type: ignore[no-untyped-call]
    target_class = Command

    def map_serializer_field(self, auto_schema: AutoSchema, direction: Direction) -> Json:
        return {"type": ["array", "string"], "items": TEXT | {"maxLength": self.target.child.max_length}}


def attach_schema(endpoints: list[Any]) -> list[Any]:
    ActorViewSet.schema = Schema()
    return endpoints


def add_errors(result: Json, **_: object) -> Json:
    result["components"]["schemas"]["Error"] = ERROR
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
    result["paths"] = {path.rstrip("/"): operations for path, operations in result["paths"].items()}
    for path, operations in result["paths"].items():
        for method, operation in operations.items():
            codes = [400] + [401, 403, 503] * ("security" in operation)
            codes += [404] * ("{" in path) + [409, 413] * (method != "get")
            names = {parameter["name"] for parameter in operation.get("parameters", [])}
            codes += [412] * ("If-Match" in names) + [422] * ("Idempotency-Key" in names)
            for code in sorted(codes):
                operation["responses"][str(code)] = {"description": ERRORS[code], "content": content}
    return result

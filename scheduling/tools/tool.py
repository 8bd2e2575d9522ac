"""A tool is a function from arguments to an answer. Its docstring is what the model is told."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, get_type_hints

from django.utils import timezone
from pydantic import ValidationError

from sessions_app.access import Actor
from sessions_app.errors import Invalid, Refusal
from sessions_app.text import one_line, storable

from .answers import Answer, local
from .arguments import Arguments

Json = dict[str, Any]
Function = Callable[[Actor, Any], Answer]

MOST_MISTAKES = 5


class SchedulingTool:
    def __init__(
        self,
        function: Function,
        *,
        read_only: bool = False,
        destructive: bool = False,
        idempotent: bool = True,
        unattended: bool = False,
    ) -> None:
        hints = get_type_hints(function)
        self.call = function  # It raises Refusal, which `explain` puts into words.
        self.name = function.__name__
        self.description = " ".join((function.__doc__ or "").split())
        self.arguments: type[Arguments] = hints["arguments"].with_declared_fields(self.name)
        self.answer: type[Answer] = hints["return"]
        self.read_only = read_only
        self.destructive = destructive
        self.idempotent = idempotent
        self.unattended = unattended  # Whether a turn that nobody watches is offered it.

    @cached_property
    def input_schema(self) -> Json:
        schema = self.arguments.model_json_schema()
        return _lean(schema, schema.get("$defs", {}))

    @cached_property
    def output_schema(self) -> Json:
        return self.answer.model_json_schema()

    def read(self, given: Mapping[str, Any]) -> Arguments:
        try:
            return self.arguments.model_validate(given)
        except ValidationError as error:
            mistakes = [
                f"{one_line('.'.join(map(str, each['loc'])), 60)}: {each['msg']}."
                for each in error.errors()[:MOST_MISTAKES]
            ]
            takes = ", ".join(self.arguments.model_fields) or "no arguments"
            raise Invalid(" ".join([*mistakes, f"{self.name} takes {takes}."])) from None


def tool(**traits: bool) -> Callable[[Function], SchedulingTool]:
    return lambda function: SchedulingTool(function, **traits)


def explain(actor: Actor, refusal: Refusal) -> str:
    """A refusal for a model. It omits `when`, which no tool takes, and adds the current time."""
    detail = refusal.detail
    if "when" in refusal.fields:
        detail = detail.removeprefix("when: ")
    zone = actor.user.zone
    return storable(f"{detail} (It is now {local(timezone.now(), zone):%A %Y-%m-%d %H:%M} in {zone}.)")


def _lean(schema: Json, definitions: Json) -> Json:
    """The schema without extras, which cost tokens, or references and unions, which some models refuse."""
    if "anyOf" in schema:
        schema = schema["anyOf"][0] | schema
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]] | schema
    lean = {key: schema[key] for key in ("type", "description", "enum", "required") if key in schema}
    if "properties" in schema:
        lean["properties"] = {name: _lean(each, definitions) for name, each in schema["properties"].items()}
    return lean

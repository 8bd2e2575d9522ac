"""A tool is a function from arguments to an answer. Its docstring is what the model is told."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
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


@dataclass(frozen=True)
class SchedulingTool:
    name: str
    description: str
    function: Function
    arguments: type[Arguments]
    answer: type[Answer]
    read_only: bool
    destructive: bool
    idempotent: bool
    # Whether a turn that nobody watches is offered it.
    unattended: bool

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

    def call(self, actor: Actor, arguments: Arguments) -> Answer:
        """Raises Refusal, for `explain`."""
        return self.function(actor, arguments)


def tool(
    *, read_only: bool = False, destructive: bool = False, idempotent: bool = True, unattended: bool = False
) -> Callable[[Function], SchedulingTool]:
    def define(function: Function) -> SchedulingTool:
        hints = get_type_hints(function)
        return SchedulingTool(
            name=function.__name__,
            description=" ".join((inspect.getdoc(function) or "").split()),
            function=function,
            arguments=hints["arguments"].with_declared_fields(function.__name__),
            answer=hints["return"],
            read_only=read_only,
            destructive=destructive,
            idempotent=idempotent,
            unattended=unattended,
        )

    return define


def explain(actor: Actor, refusal: Refusal) -> str:
    """A refusal as a model needs it: in the tools' own words, and with the time to check its dates by."""
    detail = refusal.detail
    if "when" in refusal.fields:
        detail = detail.removeprefix("when: ")
    zone = actor.user.zone
    return storable(f"{detail} (It is now {local(timezone.now(), zone):%A %Y-%m-%d %H:%M} in {zone}.)")


def _lean(schema: Json, definitions: Json) -> Json:
    """Every chat turn pays for the schemas, and some model APIs take neither references nor unions."""
    if "anyOf" in schema:
        schema = schema["anyOf"][0] | schema
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]] | schema
    lean = {key: schema[key] for key in ("type", "description", "enum", "required") if key in schema}
    if "properties" in schema:
        lean["properties"] = {name: _lean(each, definitions) for name, each in schema["properties"].items()}
    return lean

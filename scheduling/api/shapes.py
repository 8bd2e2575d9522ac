"""An answer's shape is a TypedDict. Answers are filled in from it, and OpenAPI is made from it."""

from collections.abc import Mapping
from typing import Any, TypeVar, cast

from django.db.models import TextChoices

# Pydantic reads the standard library's TypedDict only from Python 3.12 on.
from typing_extensions import TypedDict

Shaped = TypeVar("Shaped", bound=Mapping[str, object])


class Shape(TypedDict):
    pass


class Error(Shape):
    detail: str
    fields: dict[str, list[str]]


class Page(Shape):
    total: int
    next: str | None


class OneOf:
    """Annotates a str with a model's choices."""

    def __init__(self, choices: type[TextChoices]) -> None:
        self.values = choices.values

    def __get_pydantic_json_schema__(self, *_: object) -> dict[str, Any]:
        return {"type": "string", "enum": self.values}


def pick(shape: type[Shaped], source: object, /, **given: object) -> Shaped:
    """The shape's fields: those given, and the source's attributes for the rest."""
    names = shape.__annotations__
    return cast(Shaped, {name: given[name] if name in given else getattr(source, name) for name in names})

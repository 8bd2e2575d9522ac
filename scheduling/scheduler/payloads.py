"""Converts a payload to JSON and back, by the type that its callback declares."""

import inspect
import json
import typing
from collections.abc import Callable
from typing import Any, NotRequired, Required

import typing_extensions
from pydantic import PydanticUserError, TypeAdapter, ValidationError


class Codec:
    """Its methods raise ValueError for a payload that doesn't fit."""

    def __init__(self, function: Callable[..., object]) -> None:
        first = next(iter(inspect.signature(function).parameters))
        try:
            declared = typing.get_type_hints(function, include_extras=True).get(first, Any)
            self._adapter: TypeAdapter[Any] = TypeAdapter(_for_pydantic(declared))
        except (NameError, PydanticUserError):
            # The type is for the type checker alone, so the payload must be plain JSON.
            self._adapter = TypeAdapter(Any)

    def dump(self, payload: object) -> Any:
        checked = _validated(self._adapter.validate_python, payload)
        stored = self._adapter.dump_python(checked, mode="json", by_alias=True, round_trip=True)
        if self.load(stored) != payload:
            raise ValueError("It would not come back from JSON unchanged. Declare the types that it holds.")
        return stored

    def load(self, stored: Any) -> Any:
        return _validated(self._adapter.validate_json, json.dumps(stored))


def _for_pydantic(declared: Any) -> Any:
    """Before Python 3.12, pydantic reads only the backport of TypedDict."""
    if not typing.is_typeddict(declared):
        return declared
    backport: Any = typing_extensions.TypedDict
    fields = {
        name: (Required if name in declared.__required_keys__ else NotRequired)[_for_pydantic(hint)]
        for name, hint in typing.get_type_hints(declared).items()
    }
    return backport(declared.__name__, fields)


def _validated(validate: Callable[[Any], Any], value: object) -> Any:
    try:
        return validate(value)
    except ValidationError as error:
        mistakes = [": ".join([*map(str, each["loc"]), each["msg"]]) for each in error.errors()[:5]]
        raise ValueError(f"{'; '.join(mistakes)}.") from None

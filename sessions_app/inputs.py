"""The base of every input that the verbs take, whichever interface it came through."""

import math
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Any, ClassVar

from rest_framework import serializers
from rest_framework.settings import api_settings

from .errors import Invalid
from .text import UNSTORABLE, one_line, storable


class Input(serializers.Serializer[Any]):
    """Refuses fields that it doesn't know, but lets through what was read and is only sent back."""

    ignored: ClassVar[frozenset[str]] = frozenset()

    @classmethod
    def read(cls, data: object, *, partial: bool = False) -> dict[str, Any]:
        """The clean values of the fields that were given, or Invalid."""
        if not isinstance(data, Mapping):
            raise Invalid("The request must be a JSON object.")
        serializer = cls(data=data, partial=partial)
        if not serializer.is_valid():
            raise Invalid.of({name: list(_sentences(errors)) for name, errors in serializer.errors.items()})
        return dict(serializer.validated_data)

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping):
            unknown = [str(name) for name in data if name not in self.fields and name not in self.ignored]
            if unknown:
                names = [storable(one_line(name, 100)) for name in unknown[:10]]
                raise serializers.ValidationError({name: [self._unknown(name)] for name in names})
        return super().to_internal_value(data)

    def _unknown(self, name: str) -> str:
        near = get_close_matches(name.lower(), list(self.fields), n=1)
        return f"Unknown field. Did you mean '{near[0]}'?" if near else "Unknown field."


class Choice(serializers.ChoiceField):
    """One of a few words, in any letter case and either spelling."""

    def to_internal_value(self, data: Any) -> Any:
        word = data.strip().lower().replace("canceled", "cancelled") if isinstance(data, str) else None
        if word in self.choices:
            return word
        raise serializers.ValidationError(f"Must be one of: {', '.join(map(str, self.choices))}.")


class Name(serializers.RegexField):
    """It is part of an address."""

    LONGEST = 100

    def __init__(self, **kwargs: Any) -> None:
        messages = {"invalid": "Must have no '/' or control character, and be more than dots."}
        pattern = r"^(?!\.+$)[^/\x00-\x1f]+$"
        super().__init__(pattern, max_length=self.LONGEST, error_messages=messages, **kwargs)

    def to_internal_value(self, data: Any) -> str:
        return " ".join(super().to_internal_value(data).split())


def _sentences(errors: Any, path: str = "") -> Iterator[str]:
    if isinstance(errors, Mapping):
        for name, nested in errors.items():
            yield from _sentences(
                nested, path if name == api_settings.NON_FIELD_ERRORS_KEY else f"{path}{name}: "
            )
    elif isinstance(errors, list):
        for nested in errors:
            yield from _sentences(nested, path)
    else:
        yield storable(f"{path}{errors}")


def why_unstorable(value: object, deepest: int, depth: int = 0) -> str | None:
    """Why a JSON value can't be kept, if it can't."""
    if isinstance(value, str) and UNSTORABLE.search(value):
        return "Must not hold NUL or half of a surrogate pair."
    if isinstance(value, float) and not math.isfinite(value):
        return "Must not hold NaN or an infinite number."
    if not isinstance(value, dict | list | tuple):
        return None
    if depth == deepest:
        return f"Must be nested at most {deepest} levels deep."
    parts = [*value, *value.values()] if isinstance(value, dict) else value
    return next(filter(None, (why_unstorable(part, deepest, depth + 1) for part in parts)), None)

"""How two definitions differ: as data for programs, and in words for people."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from django.utils.text import capfirst
from rest_framework.serializers import ChoiceField

from .declaration import FIELDS, TIMING_KEYS, Definition
from .values import Inputs

# For each field, `from` and `to`, as they are shown.
Changes = dict[str, dict[str, Any]]


class Difference(NamedTuple):
    name: str
    label: str
    before: str
    after: str


def is_same(one: object, other: object) -> bool:
    """Python alone takes 1 and True for equal."""
    return one == other and (one is other or _as_json(one) == _as_json(other))


def changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> Changes:
    return {
        name: {"from": before[name], "to": value}
        for name, value in after.items()
        if not is_same(before[name], value)
    }


def has_guarded(changed: Changes) -> bool:
    return any(FIELDS[name].guarded for name in changed)


def changed_keys(before: Definition, after: Definition) -> set[str]:
    keys = before.stored.keys() | after.stored.keys()
    return {key for key in keys if not is_same(before.stored.get(key), after.stored.get(key))}


def rebased(proposed: Definition, old: Definition, new: Definition) -> Definition:
    """What was proposed as a change to `old`, made to `new` instead."""
    keys = changed_keys(old, proposed)
    moved = new.replace(**{key: proposed.stored.get(key) for key in keys})
    return moved.with_timing_of(proposed) if keys & {*TIMING_KEYS} else moved


def in_words(changed: Changes) -> list[Difference]:
    return [
        Difference(name, label(name), say(name, changed[name]["from"]), say(name, changed[name]["to"]))
        for name in ["status", *FIELDS]
        if name in changed
    ]


def label(name: str) -> str:
    return FIELDS[name].label if name in FIELDS else name.capitalize()


def say(name: str, value: Any) -> str:
    """A field's value, as it is shown, in words."""
    if (field := FIELDS.get(name)) is None:
        return str(value).capitalize()
    if value is None or (value == "" and not isinstance(field.input, Inputs)):
        return str(capfirst("None" if field.required else field.input.style.get("placeholder", "None")))
    if field.say:
        return field.say(value)
    if isinstance(field.input, ChoiceField):
        return str(field.input.choices.get(value, value))
    if isinstance(field.input, Inputs):
        return _as_json(value)
    if isinstance(value, dict):
        return ", ".join(f"{part} {_listed(each)}" for part, each in value.items())
    return ("Yes" if value else "No") if isinstance(value, bool) else _listed(value)


def _listed(value: object) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True)

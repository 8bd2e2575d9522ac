"""How two definitions differ: as data for programs, and in words for people."""

import json
import re
from collections.abc import Mapping
from datetime import datetime
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from django.utils import timezone
from django.utils.text import capfirst
from rest_framework.serializers import ChoiceField

from sessions_app.text import revealed

from .declaration import FIELDS, TIMING_KEYS, Definition
from .values import Inputs

# For each field, `from` and `to`, as they are shown.
Changes = dict[str, dict[str, Any]]


# A text of more characters is compared word by word, with this many words on each side of an edit.
LONG, CONTEXT = 200, 10
INSTANT = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z")


class Difference(NamedTuple):
    name: str
    label: str
    before: str
    after: str

    @property
    def is_long(self) -> bool:
        return min(len(self.before), len(self.after)) > LONG

    @property
    def edits(self) -> list[tuple[str, str, str]]:
        """Each as the unchanged text that leads to it, shortened, then what goes and what comes."""
        old, new = (re.findall(r"\S+\s*|\s+", text) for text in (self.before, self.after))
        found, same, old_at, new_at = [], "", 0, 0
        for old_start, new_start, size in SequenceMatcher(None, old, new).get_matching_blocks():
            found.append((same, "".join(old[old_at:old_start]), "".join(new[new_at:new_start])))
            old_at, new_at = old_start + size, new_start + size
            words = old[old_start:old_at]
            same = "".join([*words[:CONTEXT], "[…] ", *words[-CONTEXT:]] if size > 3 * CONTEXT else words)
        return found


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
        Difference(name, label(name), *(revealed(say(name, changed[name][side])) for side in ("from", "to")))
        for name in ["status", *FIELDS]
        if name in changed
    ]


def beyond_defaults(public: Mapping[str, Any]) -> list[Difference]:
    """The fields that are not at their defaults, in words."""
    return in_words(changes(Definition({}).public(None), public))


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
        return ", ".join(f"{part} {INSTANT.sub(_local, _listed(each))}" for part, each in value.items())
    return ("Yes" if value else "No") if isinstance(value, bool) else _listed(value)


def _local(instant: re.Match[str]) -> str:
    return f"{timezone.localtime(datetime.fromisoformat(instant[0])):%Y-%m-%d %H:%M:%S %Z}"


def _listed(value: object) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True)

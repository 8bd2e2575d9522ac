"""The kinds of agent. A new one is a folder beside this file, and a line in this list."""

from pkgutil import resolve_name
from typing import Any

from .settings import Setting
from .spec import Spec

DECLARATIONS = [
    "sessions_app.agents.chat:Chat",
    "sessions_app.agents.webhook:Webhook",
    "sessions_app.agents.opencode:Opencode",
    "sessions_app.agents.acp:Acp",
    "sessions_app.agents.callback:Callback",
    "sessions_app.agents.reminder:Reminder",
]
KINDS: dict[str, type[Spec]] = {each.kind: each for each in map(resolve_name, DECLARATIONS)}


def kinds_with(ability: str) -> list[str]:
    return [name for name, kind in KINDS.items() if getattr(kind.can, ability)]


def kind_choices() -> list[tuple[str, str]]:
    return [(name, kind.label) for name, kind in KINDS.items()]


def all_settings() -> dict[str, Setting[Any]]:
    """Of every kind. A name has the same type and limits in all kinds, so the first stands for them."""
    return {name: each for kind in reversed(KINDS.values()) for name, each in kind.settings().items()}

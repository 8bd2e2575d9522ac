"""An agent's fields as they come in, with their limits."""

import shlex
from typing import Any
from urllib.parse import urlsplit

from rest_framework import serializers
from rest_framework.serializers import ValidationError

from sessions_app.agents.presets import PRESETS
from sessions_app.inputs import Choice, Input, Name
from sessions_app.models import Agent

MOST_VARIABLES = 100
OPTIONAL: dict[str, Any] = {"required": False, "allow_null": True}
OPTIONAL_TEXT: dict[str, Any] = {**OPTIONAL, "allow_blank": True}


class Address(serializers.CharField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(max_length=2000, **kwargs)

    def to_internal_value(self, data: Any) -> str:
        url = super().to_internal_value(data)
        try:
            parts = urlsplit(url)
            is_whole = parts.scheme in {"http", "https"} and parts.hostname and parts.port != 0
        except ValueError:
            is_whole = False
        if not is_whole or not url.isprintable() or " " in url:
            raise ValidationError("Must be a whole http:// or https:// address, with no spaces.")
        return url


class Command(serializers.ListField):
    """A list of words, or one line that is split as a shell would split it. No shell runs it."""

    child = serializers.CharField(max_length=4000, allow_blank=True, trim_whitespace=False)

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(max_length=200, **kwargs)

    def to_internal_value(self, data: Any) -> list[str]:
        if isinstance(data, str):
            line = serializers.CharField(max_length=16_000, allow_blank=True).run_validation(data)
            try:
                data = shlex.split(line)
            except ValueError as error:
                raise ValidationError(f"{error}.") from error
        words = super().to_internal_value(data)
        if words and not words[0].strip():
            raise ValidationError("Must start with a program.")
        return words


class Variables(serializers.DictField):
    """Environment variables or HTTP headers."""

    child = serializers.CharField(max_length=8000, allow_blank=True)

    def to_internal_value(self, data: Any) -> dict[str, str]:
        if isinstance(data, dict):
            if len(data) > MOST_VARIABLES:
                raise ValidationError(f"Must have at most {MOST_VARIABLES} names.")
            rule = {"invalid": "A name has only letters, digits, '_', '.' and '-'."}
            name = serializers.RegexField(r"^[A-Za-z0-9_.-]{1,200}$", error_messages=rule)
            data = {name.run_validation(key): value for key, value in data.items()}
        return super().to_internal_value(data)


class ToolInput(Input):
    """The provider's web search, or an MCP server at a `url` or behind a `command`."""

    type = Choice(["mcp", "web_search"], default="mcp")
    name = Name(required=False)
    url = Address(**OPTIONAL_TEXT)
    headers = Variables(**OPTIONAL)
    command = Command(**OPTIONAL)
    env = Variables(**OPTIONAL)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        tool = {name: value for name, value in attrs.items() if value}
        if tool["type"] == "web_search":
            if len(tool) > 1:
                raise ValidationError("web_search takes no other field.")
        elif ("url" in tool) == ("command" in tool):
            raise ValidationError("An MCP server has either a url or a command.")
        elif ("env" if "url" in tool else "headers") in tool:
            raise ValidationError("headers go with a url, and env with a command.")
        elif "name" not in tool:
            raise ValidationError("An MCP server needs a name.")
        # An empty set of secrets is kept, because it removes those that are stored.
        return tool | {name: {} for name in ("headers", "env") if name in attrs and not attrs[name]}


class AgentEditInput(Input):
    """Any subset of an agent's fields. Null puts a field back to its default."""

    ignored = frozenset(["has_api_key", "has_tools", "waiting_until", "created_at", "secret"])

    name = Name(required=False)
    kind = Choice(Agent.Kind.values, required=False)
    url = Address(**OPTIONAL_TEXT)
    provider = Choice(Agent.Provider.values, **OPTIONAL)
    model = serializers.CharField(max_length=200, **OPTIONAL_TEXT)
    models = serializers.ListField(
        child=serializers.CharField(max_length=200),
        max_length=100,
        help_text="Others that a schedule may pick.",
        **OPTIONAL,
    )
    api_key = serializers.CharField(max_length=8000, help_text="Never shown again.", **OPTIONAL_TEXT)
    shared = serializers.BooleanField(help_text="Every user may send it prompts.", **OPTIONAL)
    idempotent = serializers.BooleanField(help_text="Safe to call twice with one message id.", **OPTIONAL)
    max_concurrency = serializers.IntegerField(min_value=1, max_value=100_000, **OPTIONAL)
    queue = serializers.RegexField(
        r"^[A-Za-z0-9_.-]+$",
        max_length=100,
        error_messages={"invalid": "Use only letters, digits, '_', '.' and '-'."},
        **OPTIONAL_TEXT,
    )
    tools = serializers.ListField(child=ToolInput(), max_length=20, **OPTIONAL)
    permissions = serializers.ListField(
        child=serializers.CharField(max_length=200),
        max_length=100,
        help_text="The tools that a coding agent may use when it asks; `*` allows all.",
        **OPTIONAL,
    )
    command = Command(**OPTIONAL)
    env = Variables(help_text="The values are never shown again.", **OPTIONAL)
    workspace = serializers.CharField(max_length=1000, help_text="An absolute path.", **OPTIONAL_TEXT)
    preset = Choice(list(PRESETS), help_text="Fills in `command`.", **OPTIONAL_TEXT)

    def validate_api_key(self, key: str | None) -> str | None:
        if key and not key.isprintable():
            raise ValidationError("Must be one line, with no control character.")
        return key

    def validate_workspace(self, folder: str | None) -> str | None:
        if folder and not folder.startswith(("/", "~")):
            raise ValidationError("Must be an absolute path.")
        return folder

    def validate_tools(self, tools: list[dict[str, Any]] | None) -> list[dict[str, Any]] | None:
        if tools and len({tool.get("name") for tool in tools}) < len(tools):
            raise ValidationError("Two of them have the same name.")
        return tools


class AgentInput(AgentEditInput):
    """A new agent. Which other fields it needs depends on its kind."""

    name = Name()
    kind = Choice(Agent.Kind.values)

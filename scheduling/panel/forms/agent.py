"""An agent's form. Which fields it has follows from what is being connected."""

import shlex
from dataclasses import dataclass, field
from typing import Any

from django import forms
from django.http import QueryDict

from scheduling.actions import agents
from scheduling.actions.agent_definition import COMMON, READS
from sessions_app.agents.presets import PRESETS
from sessions_app.models import Agent

from .base import Form, Json, Lines, Secret, Text, Tick

Kind = Agent.Kind


@dataclass(frozen=True)
class Service:
    label: str
    about: str
    # What it settles, and is not asked for.
    fixed: dict[str, str]
    # The fields in plain sight; its kind's others are folded away.
    asks: list[str]
    initial: dict[str, str] = field(default_factory=dict)

    @property
    def is_coding(self) -> bool:
        return self.fixed["kind"] in Agent.CODING_KINDS


SERVICES = {
    "openai": Service("OpenAI", "With an API key", {"kind": Kind.CHAT}, ["api_key", "model"]),
    "anthropic": Service(
        "Anthropic", "With an API key", {"kind": Kind.CHAT, "provider": "anthropic"}, ["api_key", "model"]
    ),
    "ollama": Service(
        "Ollama",
        "Models on your machine",
        {"kind": Kind.CHAT},
        ["url", "model"],
        {"url": "http://localhost:11434/v1"},
    ),
    "compatible": Service(
        "Another server",
        "OpenAI-compatible",
        {"kind": Kind.CHAT},
        ["url", "api_key", "model"],
        {"name": "model"},
    ),
    "webhook": Service("Webhook", "Your own HTTP service", {"kind": Kind.WEBHOOK}, ["url"]),
    **{
        name: Service(
            preset.label,
            "Coding agent",
            {"kind": Kind.ACP},
            ["workspace", "api_key", "permissions"],
            {"command": shlex.join(preset.command)},
        )
        for name, preset in PRESETS.items()
    },
    "opencode-server": Service(
        "opencode server", "One that is running", {"kind": Kind.OPENCODE}, ["url", "api_key", "permissions"]
    ),
    "acp": Service(
        "Another coding agent",
        "Any that speaks ACP",
        {"kind": Kind.ACP},
        ["command", "workspace", "permissions"],
    ),
}
# For each kind: the example of an address, and the key's label and help.
WORDING: dict[str, tuple[str, str, str]] = {
    Kind.CHAT: ("https://llm.example.com/v1", "API key", "It is stored encrypted, and never shown again."),
    Kind.WEBHOOK: ("https://example.com/hook", "Signing secret", "Left empty, one is made for you."),
    Kind.OPENCODE: ("http://127.0.0.1:4096", "Password", "The server’s OPENCODE_SERVER_PASSWORD."),
    Kind.ACP: ("", "API key", "Left empty, the agent uses its own sign-in on the worker’s machine."),
}
KEEPING = "Left empty, the stored one is kept, unless the address or the command changes."
SHARING_A_MACHINE = "Sharing a coding agent shares its machine: every user can do there whatever it can."


class AgentForm(Form):
    name = Text("Name", "What schedules call it.", required=True)
    url = Text("Address")
    command = Text("Command", "It starts the agent on the worker’s machine. No shell runs it.")
    workspace = Text("Workspace", "The folder that it works in, on the worker’s machine.", "/home/me/project")
    api_key = Secret("API key")
    model = Text("Model", "Test the connection to see those on offer.")
    models = Text("Other models", "Those that a schedule may pick instead, with commas between.")
    permissions = Text(
        "Allowed tools",
        "With commas between, or * for all. Asking for any other fails the run at once.",
        "none",
    )
    web_search = Tick("Web search", "The provider’s own, so that it can look things up.")
    tools = Json(
        "MCP servers",
        "A JSON list. Each has a name, and a url with any headers, or a command with any env.",
        '[{"name": "docs", "url": "https://example.com/mcp"}]',
    )
    env = Lines("Environment", "One NAME=value a line. The values are never shown again.")
    max_concurrency = Text("Calls at once", "", "no limit")
    queue = Text("Queue", "Only workers started with this --queue call it.", "default")
    idempotent = Tick("Safe to repeat", "After a crash or a timeout, the same message id is sent again.")
    shared = Tick("Shared", "Every user may send it prompts, at your cost.")

    def __init__(self, key: str, data: QueryDict | None, stored: Agent | None = None) -> None:
        self.key, self.service, self.stored = key, SERVICES[key], stored
        super().__init__(
            data, initial=_initial_of(stored) if stored else {"name": key, **self.service.initial}
        )
        kind = self.service.fixed["kind"]
        used = COMMON | READS[kind] | ({"web_search"} if kind == Kind.CHAT else set())
        self.fields = {name: each for name, each in self.fields.items() if name in used}
        hint, self.fields["api_key"].label, about_key = WORDING[kind]
        has_key = stored and agents.public(stored)["has_api_key"]
        self.fields["api_key"].help_text = KEEPING if has_key else about_key
        for name, attribute, value in [("url", "placeholder", hint), ("model", "list", "offered-models")]:
            if name in self.fields:
                self.fields[name].widget.attrs[attribute] = value
        if self.service.is_coding:
            self.fields["shared"].help_text = SHARING_A_MACHINE

    @property
    def asked(self) -> list[forms.BoundField]:
        return [self[name] for name in self.service.asks]

    @property
    def folded(self) -> list[forms.BoundField]:
        return [self[name] for name in self.fields if name not in self.service.asks]

    def clean_env(self) -> dict[str, str]:
        pairs = [line.partition("=") for line in self.cleaned_data["env"].splitlines() if line.strip()]
        if not all(sign for _, sign, _ in pairs):
            raise forms.ValidationError("Write each line as NAME=value.")
        return {name.strip(): value for name, _, value in pairs}

    def clean_tools(self) -> list[Any]:
        tools = self.cleaned_data["tools"] or []
        return tools if isinstance(tools, list) else [tools]

    def clean(self) -> None:
        needs = "url" if "url" in self.service.asks else "api_key"
        if (
            self.stored is None
            and not self.service.is_coding
            and not (self.data.get(needs) or self.data.get("url"))
        ):
            self.add_error(needs, "This field is required.")

    def to_fields(self) -> dict[str, Any]:
        fields = {**self.cleaned_data, **({} if self.stored else self.service.fixed)}
        for name in fields.keys() & {"models", "permissions"}:
            fields[name] = [word.strip() for word in fields[name].split(",") if word.strip()]
        if fields.pop("web_search", False):
            fields["tools"] = [{"type": "web_search"}, *fields["tools"]]
        if not fields["api_key"]:
            del fields["api_key"]
        return fields | {"max_concurrency": fields["max_concurrency"] or None}


def service_of(agent: Agent) -> str:
    if agent.kind == Kind.CHAT:
        return "compatible" if agent.url and agent.provider == Agent.Provider.OPENAI else agent.provider
    if agent.kind == Kind.ACP:
        return str(agents.public(agent)["preset"] or "acp")
    return "opencode-server" if agent.kind == Kind.OPENCODE else "webhook"


def _initial_of(agent: Agent) -> dict[str, Any]:
    public = agents.public(agent)
    servers = [tool for tool in public["tools"] if tool["type"] != "web_search"]
    return public | {
        "command": shlex.join(agent.command),
        "models": ", ".join(agent.other_models),
        "permissions": ", ".join(agent.permissions),
        "env": "\n".join(f"{name}={mask}" for name, mask in public["env"].items()),
        "web_search": len(servers) < len(public["tools"]),
        "tools": servers or None,
    }

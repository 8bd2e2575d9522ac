"""An agent's definition: its public fields, read from the row and written to it."""

import base64
from collections.abc import Mapping
from secrets import token_bytes
from typing import Any

from sessions_app.agents.presets import PRESETS
from sessions_app.errors import Invalid
from sessions_app.models import Agent

from . import agent_secrets
from .agent_secrets import MASK, Json

Kind = Agent.Kind
COMMON = {"name", "kind", "api_key", "shared", "idempotent", "max_concurrency", "queue"}
READS: dict[str, set[str]] = {
    Kind.CHAT: {"url", "provider", "model", "models", "tools"},
    Kind.WEBHOOK: {"url"},
    Kind.OPENCODE: {"url", "model", "models", "workspace", "permissions"},
    Kind.ACP: {"command", "preset", "env", "model", "models", "workspace", "permissions"},
}
NEEDS: dict[str, list[str]] = {
    Kind.WEBHOOK: ["url"],
    Kind.OPENCODE: ["url"],
    Kind.ACP: ["command", "workspace"],
}
COLUMNS = [
    *("name", "provider", "model", "shared", "idempotent", "max_concurrency", "queue"),
    *("permissions", "command", "workspace"),
]
# Each call to such an agent is a process of its own.
ACP_CONCURRENCY = 4


def summary(agent: Agent) -> Json:
    """What anyone who may use the agent sees."""
    return {
        "name": agent.name,
        "kind": agent.kind,
        "models": list(dict.fromkeys(filter(None, [agent.model, *agent.other_models]))),
        "has_tools": bool(agent.tools) or agent.kind in Agent.CODING_KINDS,
        "waiting_until": agent.waiting_until,
    }


def public(agent: Agent) -> Json:
    """What its administrator sees. It holds no secret, and sending it back changes nothing."""
    secrets, preset = agent_secrets.stored(agent), _preset(agent)
    key = secrets.get("env", {}).get(PRESETS[preset].key_variable) if preset else secrets.get("api_key")
    return {
        **summary(agent),
        **{name: getattr(agent, name) for name in COLUMNS},
        "url": agent_secrets.masked_url(agent.url),
        "preset": preset,
        "has_api_key": bool(key),
        "env": agent_secrets.masked(secrets.get("env", {})),
        "tools": agent_secrets.masked_tools(agent),
        "created_at": agent.created_at,
    }


def define(agent: Agent, fields: Mapping[str, Any]) -> str | None:
    """Write the fields, without saving. Returns a webhook's signing secret, if one had to be made."""
    _check_kind(agent, fields)
    was_new, old = agent.pk is None, agent_secrets.stored(agent)
    old_url = old.get("url", agent.url)
    old_place = (old_url, agent.provider, agent.command)

    _set_columns(agent, fields)
    url = agent_secrets.whole_url(fields["url"] or "", old_url, "url") if "url" in fields else old_url
    agent.url = agent_secrets.masked_url(url)
    kept = old if (url, agent.provider, agent.command) == old_place else {}
    secrets = {**old, **_keys(agent, fields, kept), "url": url if url != agent.url else ""}
    if "tools" in fields:
        agent.tools, of_tools = agent_secrets.split_tools(fields["tools"] or [], agent.tools, old)
        secrets |= of_tools

    _check_complete(agent, needs_key=was_new and not secrets["api_key"])
    made = None
    is_unreadable = bool(agent.sealed and not old)
    if agent.kind == Kind.WEBHOOK and not secrets["api_key"] and ("api_key" in fields or not is_unreadable):
        made = secrets["api_key"] = f"whsec_{base64.b64encode(token_bytes(24)).decode()}"
    has_moved = (url, agent.provider, agent.command) != old_place
    if has_moved or {name: secret for name, secret in secrets.items() if secret} != old:
        agent.secrets = secrets
        agent.held_until = agent.ramp = None
    return made


def _check_kind(agent: Agent, fields: Mapping[str, Any]) -> None:
    kind = fields.get("kind", agent.kind)
    if agent.kind not in {"", kind}:
        raise Invalid.field("kind", "An agent keeps its kind. Add another agent instead.")
    if kind not in READS:
        raise Invalid.field("kind", f"The {kind} agent is built in. You can add: {', '.join(READS)}.")
    stray = [
        name
        for name, value in fields.items()
        if value and name not in COMMON | READS[kind] and (name, value) != ("provider", agent.provider)
    ]
    if stray:
        raise Invalid.of({name: [f"An agent of the kind {kind} has no use for this."] for name in stray})
    agent.kind = kind


def _set_columns(agent: Agent, fields: Mapping[str, Any]) -> None:
    for name in fields.keys() & COLUMNS:
        column = Agent._meta.get_field(name)
        setattr(agent, name, fields[name] or column.get_default())  # type: ignore[union-attr]
    if "models" in fields:
        agent.other_models = [name for name in dict.fromkeys(fields["models"] or []) if name != agent.model]
    if fields.get("preset") and not fields.get("command"):
        agent.command = list(PRESETS[fields["preset"]].command)
    if agent.kind == Kind.ACP and agent.max_concurrency is None:
        agent.max_concurrency = ACP_CONCURRENCY


def _keys(agent: Agent, fields: Mapping[str, Any], kept: Json) -> Json:
    """The `api_key` and `env` to seal. An ACP agent takes its key from its preset's variable."""
    given = fields.get("env", agent_secrets.masked(agent_secrets.stored(agent).get("env", {})))
    if given and fields.get("preset"):  # Another preset has no use for the last one's key.
        unused = {(each.key_variable, MASK) for name, each in PRESETS.items() if name != fields["preset"]}
        given = dict(pair for pair in given.items() if pair not in unused or pair[0] in kept.get("env", {}))
    env = agent_secrets.unmasked(given, kept.get("env", {}), "env")
    key = fields.get("api_key", MASK) or ""
    if agent.kind != Kind.ACP or key == MASK:
        return {"api_key": kept.get("api_key", "") if key == MASK else key, "env": env}
    if preset := fields.get("preset") or _preset(agent):
        variable = PRESETS[preset].key_variable
        if key:
            env[variable] = key
        elif variable not in (fields.get("env") or {}):
            env.pop(variable, None)
    elif key:
        raise Invalid.field("api_key", "Put the key in `env`, under the name that the command reads.")
    return {"api_key": "", "env": env}


def _check_complete(agent: Agent, *, needs_key: bool) -> None:
    if missing := [name for name in NEEDS.get(agent.kind, []) if not getattr(agent, name)]:
        raise Invalid.of({name: [f"An agent of the kind {agent.kind} needs this."] for name in missing})
    if agent.kind == Kind.CHAT and not agent.url and needs_key:
        raise Invalid.field("url", "Give the server's address, or an api_key for the provider's own.")


def _preset(agent: Agent) -> str | None:
    return next((name for name, preset in PRESETS.items() if list(preset.command) == agent.command), None)

"""An agent's secrets: sealed coming in, masked going out, and bound to the place that they go to."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from sessions_app.errors import Invalid
from sessions_app.models import Agent
from sessions_app.sealing import Unreadable

# Shown in place of a secret. Sent back, it stands for the one that is stored.
MASK = "***"
SECRET_PARAMETER = re.compile(r"key|token|secret|sig|pass|pwd|auth|code|credential|=.{20}", re.IGNORECASE)

Json = dict[str, Any]


def stored(agent: Agent) -> Json:
    """Empty under the wrong secret key, so that the agent can still be shown and mended."""
    try:
        return agent.secrets
    except Unreadable:
        return {}


def masked(variables: Mapping[str, str]) -> dict[str, str]:
    return dict.fromkeys(variables, MASK)


def unmasked(given: Mapping[str, str] | None, kept: Mapping[str, str], field: str) -> dict[str, str]:
    """The values that were meant. Going on without one could put an agent on another account."""
    given = given or {}
    if lost := [name for name, value in given.items() if value == MASK and name not in kept]:
        message = "Stored values don't follow a new address or command. Enter again, or remove"
        raise Invalid.field(field, f"{message}: {', '.join(lost)}.")
    return {name: kept[name] if value == MASK else value for name, value in given.items()}


def masked_url(url: str) -> str:
    """Without its password, or a parameter that looks like a key."""
    parts = urlsplit(url)
    if "@" in parts.netloc:
        login = f"{parts.username}:{MASK}" if parts.password else MASK
        url = url.replace(parts.netloc, f"{login}@{parts.netloc.rpartition('@')[2]}", 1)
    pairs = [
        f"{pair.partition('=')[0]}={MASK}" if "=" in pair and SECRET_PARAMETER.search(pair) else pair
        for pair in parts.query.split("&")
    ]
    return url.replace(f"?{parts.query}", f"?{'&'.join(pairs)}", 1)


def whole_url(given: str, kept: str, field: str) -> str:
    """The address that was meant, given the one that is stored."""
    if given == masked_url(kept):
        return kept
    if MASK in given:
        raise Invalid.field(field, f"The address has changed, so enter its credentials in place of {MASK}.")
    return given


def masked_tools(agent: Agent) -> list[Json]:
    secrets = stored(agent).get("tools", {})
    return [
        tool | {part: masked(values) for part, values in secrets.get(tool.get("name"), {}).items()}
        for tool in agent.tools
    ]


def split_tools(given: list[Json], before: list[Json], kept: Json) -> tuple[list[Json], Json]:
    """The tools without their secrets, and the `tools` and `tool_urls` to seal."""
    tools: list[Json] = []
    secrets: Json = {"tools": {}, "tool_urls": {}}
    for asked in given:
        tool = {field: value for field, value in asked.items() if field not in {"headers", "env"}}
        tools.append(tool)
        if not (name := tool.get("name")):
            continue
        old = next((each for each in before if each.get("name") == name), {})
        old_url = kept.get("tool_urls", {}).get(name, old.get("url", ""))
        url = whole_url(tool.get("url", ""), old_url, "tools")
        if url:
            tool["url"] = masked_url(url)
        if url != masked_url(url):
            secrets["tool_urls"][name] = url
        part = "headers" if url else "env"
        is_same_place = (url, tool.get("command")) == (old_url, old.get("command"))
        old_values = kept.get("tools", {}).get(name, {}).get(part, {})
        given_values = asked.get(part, masked(old_values))
        if values := unmasked(given_values, old_values if is_same_place else {}, "tools"):
            secrets["tools"][name] = {part: values}
    return tools, secrets

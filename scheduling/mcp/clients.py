"""The lines that connect each coding agent to the MCP server."""

import json
import shlex
from typing import NamedTuple

from .identity import NAME


class Snippet(NamedTuple):
    client: str
    # Where the text goes: a terminal, or a file.
    where: str
    text: str


def snippets(url: str, token: str) -> list[Snippet]:
    """For the server at `url`, as in MEANWHILE_URL."""
    endpoint, bearer = endpoint_of(url), f"Bearer {token}"
    remote = {"url": endpoint, "headers": {"Authorization": bearer}}
    add = ["claude", "mcp", "add", "--transport", "http", "--scope", "user", NAME, endpoint]
    opencode = {"type": "remote", "oauth": False, "codemode": False, **remote}
    return [
        Snippet("Claude Code", "In a terminal", shlex.join([*add, "--header", f"Authorization: {bearer}"])),
        Snippet(
            "opencode",
            "In ~/.config/opencode/opencode.json",
            json.dumps({"mcp": {"servers": {NAME: opencode}}}, indent=2),
        ),
        Snippet(
            "Codex",
            "In ~/.codex/config.toml",
            f"[mcp_servers.{NAME}]\nurl = {json.dumps(endpoint)}\n"
            f"http_headers = {{ Authorization = {json.dumps(bearer)} }}",
        ),
        Snippet("Cursor", "In ~/.cursor/mcp.json", json.dumps({"mcpServers": {NAME: remote}}, indent=2)),
    ]


def endpoint_of(url: str) -> str:
    return f"{url.strip().rstrip('/').removesuffix('/mcp')}/mcp"

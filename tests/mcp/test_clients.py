import json
import shlex
import tomllib
from pathlib import Path

import pytest

from scheduling.mcp.clients import snippets

ENDPOINT = "https://meanwhile.example.com/mcp"
HEADERS = {"Authorization": "Bearer mw_1"}


@pytest.mark.parametrize("url", ["https://meanwhile.example.com", "https://meanwhile.example.com/", ENDPOINT])
def test_each_client_is_given_the_endpoint_and_the_token_in_its_own_syntax(url):
    text = {snippet.client: snippet.text for snippet in snippets(url, "mw_1")}
    assert shlex.split(text["Claude Code"])[-3:] == [ENDPOINT, "--header", "Authorization: Bearer mw_1"]
    assert tomllib.loads(text["Codex"])["mcp_servers"]["meanwhile"] == {
        "url": ENDPOINT,
        "http_headers": HEADERS,
    }
    assert json.loads(text["Cursor"])["mcpServers"]["meanwhile"] == {"url": ENDPOINT, "headers": HEADERS}
    assert json.loads(text["opencode"])["mcp"]["servers"]["meanwhile"]["url"] == ENDPOINT


def test_the_manual_shows_the_same_lines():
    manual = "".join((Path(__file__).parents[2] / "docs" / "mcp.md").read_text().split())
    for snippet in snippets("http://127.0.0.1:8000", "TOKEN"):
        assert "".join(snippet.text.split()) in manual

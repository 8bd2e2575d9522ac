"""A small HTTP client for a running server."""

import json
from contextlib import closing
from dataclasses import dataclass
from email.message import Message
from http.client import HTTPConnection
from urllib.parse import quote, urlencode, urlsplit

from .processes import PATIENCE

MCP_HEADERS = {"Accept": "application/json, text/event-stream"}


def tool_call(tool, arguments, meta=None):
    params = {"name": tool, "arguments": arguments} | ({"_meta": meta} if meta else {})
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}


@dataclass
class Response:
    status: int
    headers: Message
    text: str

    @property
    def json(self):
        return json.loads(self.text) if self.text else None


class Api:
    """`get`, `post`, `patch` and `delete` return the JSON of a success; `request` returns any Response."""

    def __init__(self, url, token=None):
        self.url = url
        self.token = token

    def request(self, method, path, body=None, *, headers=None):
        """A dict or list goes as JSON, bytes as they are, and an iterator of bytes in chunks."""
        usual = {"Content-Type": "application/json"} if body is not None else {}
        if self.token:
            usual["Authorization"] = f"Bearer {self.token}"
        body = json.dumps(body) if isinstance(body, dict | list) else body
        target = quote(path.removeprefix(self.url), safe="/?&=%+:")
        with closing(HTTPConnection(urlsplit(self.url).netloc, timeout=PATIENCE)) as connection:
            connection.request(method, target, body, usual | (headers or {}))
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read().decode(errors="replace"))

    def get(self, path, **query):
        return self._succeed("GET", f"{path}?{urlencode(query)}" if query else path)

    def post(self, path, body=None, **fields):
        return self._succeed("POST", path, (body or {}) | fields)

    def patch(self, path, body=None, **fields):
        return self._succeed("PATCH", path, (body or {}) | fields)

    def delete(self, path):
        return self._succeed("DELETE", path)

    def over_mcp(self, tool, /, *, meta=None, **arguments):
        """The Response to a call of a tool."""
        return self.request("POST", "/mcp", tool_call(tool, arguments, meta), headers=MCP_HEADERS)

    def _succeed(self, method, path, body=None):
        response = self.request(method, path, body)
        assert response.status < 300, f"{method} {path} gave {response.status}: {response.text[:1000]}"
        return response.json

"""Calls to /mcp in the test's own process."""

from django.test import Client

from scheduling.mcp.identity import SESSION_HINT
from sessions_app.models import Token

ACCEPT = {"Accept": "application/json, text/event-stream"}


class Rpc:
    def __init__(self, secret):
        self.client = Client(headers=ACCEPT | ({"Authorization": f"Bearer {secret}"} if secret else {}))

    @classmethod
    def of(cls, user, **scope):
        return cls(Token.objects.issue(user=user, for_agent=True, **scope)[1])

    def post(self, method, params=None):
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}
        return self.client.post("/mcp", body, content_type="application/json")

    def result(self, tool, /, hint=None, **arguments):
        meta = {"_meta": {SESSION_HINT: hint}} if hint else {}
        return self.post("tools/call", {"name": tool, "arguments": arguments, **meta}).json()["result"]

    def call(self, tool, /, **arguments):
        result = self.result(tool, **arguments)
        assert not result.get("isError"), result["content"][0]["text"]
        return result["structuredContent"]

    def refusal(self, tool, /, **arguments):
        result = self.result(tool, **arguments)
        assert result["isError"], result
        return result["content"][0]["text"]

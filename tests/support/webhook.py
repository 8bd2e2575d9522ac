"""A scripted webhook receiver that records what it is sent.

with WebhookServer([Respond(503), Drop(), "Done"]) as hook:
    ...  # Give an agent hook.url.
    assert hook.requests[0].json["prompt"] == "Say hello"
"""

from .scripted import Drop, Hang, Respond, ScriptedServer

__all__ = ["Drop", "Hang", "Respond", "WebhookServer"]


class WebhookServer(ScriptedServer):
    """A step is a str, answered as {"text": ...}; a dict, answered as JSON; a Respond, a Drop or a Hang."""

    default = "ok"

    @property
    def url(self):
        return f"{self.origin}/hook"

    @property
    def payloads(self):
        return [request.json for request in self.requests]

    def unscripted(self, request):
        return None if request.method == "POST" else Respond(405)

    def render(self, step, request):
        return Respond(body={"text": step} if isinstance(step, str) else step)

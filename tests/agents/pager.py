"""A whole new kind of agent, with a setting and a secret that no other kind has."""

from sessions_app.agents.protocol import Adapter, AgentError, Fault, Reply
from sessions_app.agents.settings import Choice, Number, Secret, Text
from sessions_app.agents.spec import Service, Spec

CODE = "open-sesame"


class Pager(Spec):
    kind = "pager"
    label = "Pager"
    adapter = f"{__name__}:PagerAdapter"
    services = {"pager": Service("Pager", "Pages a room", ["room", "door_code"])}

    room = Text("Room", "Where the page goes.", needed=True, is_destination=True)
    door_code = Secret("Door code")
    tone = Choice("Tone", choices=["soft", "loud"], default="soft")
    rings = Number("Rings", default=1)


class PagerAdapter(Adapter):
    def __init__(self, spec):
        self.spec = spec

    async def send(self, turn):
        await self.check()
        return Reply(f"{self.spec.room}, {self.spec.tone} x{self.spec.rings}: {turn.prompt}")

    async def check(self):
        if self.spec.door_code != CODE:
            raise AgentError(f"The code '{self.spec.door_code}' was refused.", Fault.MISCONFIGURED)
        return []

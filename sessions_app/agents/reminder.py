"""No model at all: the prompt is the reply."""

from .protocol import Adapter, Reply, Turn
from .spec import Abilities, Spec


class Reminder(Spec):
    kind = "reminder"
    label = "Reminder"
    adapter = f"{__name__}:ReminderAdapter"
    can = Abilities(echoes_prompt=True)


class ReminderAdapter(Adapter):
    async def send(self, turn: Turn) -> Reply:
        return Reply(turn.prompt)

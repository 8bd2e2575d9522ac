"""No model at all: the prompt is the reply."""

from .protocol import Reply, Spec, Turn


class ReminderAdapter:
    def __init__(self, spec: Spec) -> None:
        pass

    async def send(self, turn: Turn) -> Reply:
        return Reply(turn.prompt)

    async def check(self) -> list[str]:
        return []

    async def close(self) -> None:
        pass

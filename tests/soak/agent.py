"""An agent that mostly answers, and sometimes fails, hangs or sends odd bytes."""

import random
from collections import defaultdict
from datetime import UTC, datetime
from typing import NamedTuple

from tests.support.webhook import Drop, Hang, Respond, WebhookServer

MOODS = {"quick": 84, "slow": 8, "busy": 3, "odd": 2, "empty": 1, "drop": 1, "hang": 1}
ANSWERING = {"quick", "slow", "odd"}


class Call(NamedTuple):
    payload: dict
    mood: str
    at: datetime


class MoodyAgent(WebhookServer):
    """`calls` has, for each message id, what arrived and how it was treated. An answer starts with the id."""

    def __init__(self, seed):
        super().__init__(self.answer)
        self.seed = seed
        self.moods = dict(MOODS)
        self.calls = defaultdict(list)

    def answer(self, request):
        payload = request.json
        key = payload["id"]
        dice = random.Random(f"{self.seed} {payload['schedule']} {payload['run']} {len(self.calls[key])}")
        (mood,) = dice.choices(list(self.moods), list(self.moods.values()))
        self.calls[key].append(Call(payload, mood, datetime.now(UTC)))
        return {
            "quick": Respond(body={"text": f"{key} done"}),
            "slow": Respond(body={"text": f"{key} done"}, delay=dice.uniform(0.5, 2.5)),
            "busy": Respond(503),
            "odd": Respond(body=f"{key} \0".encode() + b"\xed\xa0\x80\xff" + dice.randbytes(200)),
            "empty": Respond(body={"text": ""}),
            "drop": Drop(),
            "hang": Hang(),
        }[mood]

"""What every contender is asked to do."""

import json
import sys
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

ZONES = ["UTC", "America/New_York", "Europe/Berlin", "Asia/Kolkata", "Australia/Sydney", "America/Sao_Paulo"]
HISTORY = [
    ("user", f"What changed in the error rates at step {step}?")
    if step % 2 == 0
    else (
        "assistant",
        f"At step {step} the error rate was {step / 10}%, which is within its usual range. " * 3,
    )
    for step in range(40)
]
MODEL = "bench"
DAY = 86_400


@dataclass(frozen=True)
class Work:
    """`count` daily schedules, each in a session of its own. The first is due at `start`."""

    count: int
    rate: int = 0  # Due each second; 0 is all at once.
    cron: bool = False
    chat: bool = False
    delay: float = 0  # How long the agent takes.
    edits: int = 0  # Each second, to schedules that are not yet due.
    neighbour: bool = False  # One more schedule, of another owner, due a moment after the rest.
    start: int = 0
    receiver: str = ""

    @classmethod
    def from_argument(cls):
        return cls(**json.loads(sys.argv[1]))

    def argument(self):
        return json.dumps(asdict(self))

    @property
    def url(self):
        return f"{self.receiver}/v1" if self.chat else f"{self.receiver}/hook?delay={self.delay}"

    def due(self, index):
        return datetime.fromtimestamp(self.start + (index // self.rate if self.rate else 0), UTC)

    def local_due(self, index):
        return self.due(index).astimezone(ZoneInfo(ZONES[index % len(ZONES)] if self.cron else "UTC"))

    def prompt(self, index):
        """It starts with its due time, from which the receiver works out how late it came."""
        return f"{self.due(index).timestamp()} Check the error rates of service {index}"

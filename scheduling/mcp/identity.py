"""How the server presents itself, over HTTP and over stdio alike."""

from importlib.metadata import version
from typing import Any

NAME = "meanwhile"
# opencode names its calling session under this key of a request's `_meta`.
SESSION_HINT = "ai.opencode/sessionID"

INSTRUCTIONS = (
    "Meanwhile sends prompts to agents on a schedule. When a conversation with the user starts, call "
    "while_you_were_away, tell them any news, then call mark_results_read. When they want something done "
    "later or regularly, call schedule_task, and tell them when it will run and where the prompt will go. "
    "Every answer gives the server's time and zone: check your dates against them."
)


def identity() -> dict[str, Any]:
    return {"name": NAME, "version": version("meanwhile-scheduler"), "instructions": INSTRUCTIONS}

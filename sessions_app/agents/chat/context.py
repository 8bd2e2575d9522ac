"""What a model is shown beside the prompt, and what gives way when that is too much for it."""

from collections.abc import Sequence

from ..protocol import Turn
from .dialect import Json

HISTORY_CHARACTERS = 24_000
MESSAGE_CHARACTERS = 8_000
LAST_EXCHANGE = 2


class Context:
    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._recent = recent(turn.history)
        self._kept = len(self._recent)
        self._briefing = turn.briefing
        self.offers_tools = bool(turn.tools)

    def system(self) -> str:
        turn = self._turn
        return "\n\n".join(part for part in (self._briefing, turn.note, turn.quoted_inputs) if part)

    def messages(self) -> list[Json]:
        history = alternating(self._recent[len(self._recent) - self._kept :])
        return [*history, {"role": "user", "content": self._turn.prompt}]

    def shrink(self, *, tools_in_use: bool) -> bool:
        """Leave out what matters least. False once only the prompt and its note are left."""
        if self._kept > LAST_EXCHANGE:
            self._kept = max(self._kept // 2, LAST_EXCHANGE)
        elif self.offers_tools and not tools_in_use:
            self.offers_tools = False
            self._kept = len(self._recent)
        elif self._briefing:
            self._briefing = ""
        elif self._kept:
            self._kept -= 1
        else:
            return False
        return True


def recent(history: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """The newest messages that fit, oldest first."""
    kept, room = [], HISTORY_CHARACTERS
    for role, whole in reversed(history):
        text = clip(whole, MESSAGE_CHARACTERS)
        room -= len(text)
        if room < 0:
            break
        if text and not text.isspace():
            kept.append((role, text))
    return kept[::-1]


def alternating(history: Sequence[tuple[str, str]]) -> list[Json]:
    """Many models insist on turns in strict order, which failed runs and a cut history break."""
    messages: list[Json] = []
    if history and history[0][0] != "user":
        messages.append({"role": "user", "content": "(Earlier messages are left out.)"})
    for role, text in history:
        if messages and messages[-1]["role"] == role:
            messages[-1]["content"] += f"\n\n{text}"
        else:
            messages.append({"role": role, "content": text})
    if messages and messages[-1]["role"] == "user":
        messages.append({"role": "assistant", "content": "(This went unanswered.)"})
    return messages


def clip(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return f"{text[:limit]}\n[The rest is left out.]"

"""Takes in what an agent sends unasked: its reply in pieces, its spending, and requests for permission."""

import asyncio
from collections.abc import Sequence
from typing import Any

from acp import RequestError

from ..coding import Json, allows, denial, retry_failure
from ..protocol import MAX_REPLY_BYTES, AgentError, too_large
from ..usage import amount


class Listener:
    def __init__(self, permissions: Sequence[str], marker: str = "") -> None:
        self._permissions = permissions
        self._marker = marker
        self._session = ""
        self._chunks: list[str] = []
        self._size = 0
        self._tools: dict[str, Json] = {}
        self._replayed = ""
        self.updates = 0
        # Whether the history that was replayed holds the marker.
        self.saw_marker = False
        # The whole session's, in dollars.
        self.cost: float | None = None
        self.limit_resets_at: float | None = None
        # Set when the turn must be stopped.
        self.objection: asyncio.Future[AgentError] = asyncio.get_running_loop().create_future()

    @property
    def text(self) -> str:
        """What the agent said after its last tool call."""
        return "".join(self._chunks)

    def expect_reply(self, session: str) -> None:
        """All that came before this is history."""
        self._session = session

    async def __call__(self, method: str, params: Any, is_notification: bool) -> Json | None:
        if method == "session/request_permission":
            return {"outcome": self._decide(params["toolCall"], params["options"])}
        if not is_notification:
            raise RequestError.method_not_found(method)
        if method == "session/update":
            self.updates += 1
            if not self._session:
                self._hear_history(params["update"])
            elif params["sessionId"] == self._session:
                self._hear(params["update"])
        return None

    def _hear_history(self, update: Json) -> None:
        self._hear_cost(update)
        match update:
            case {"sessionUpdate": "user_message_chunk", "content": {"text": str(text)}} if self._marker:
                self._replayed = self._replayed[-len(self._marker) :] + text
                self.saw_marker |= self._marker in self._replayed

    def _hear_cost(self, update: Json) -> None:
        match update:
            case {"sessionUpdate": "usage_update", "cost": {"currency": "USD", "amount": cost}}:
                self.cost = amount(cost)

    def _hear(self, update: Json) -> None:
        self._hear_cost(update)
        match update:
            case {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": str(text)}}:
                self._size += len(text.encode(errors="replace"))
                if self._size > MAX_REPLY_BYTES:
                    self._object(too_large())
                else:
                    self._chunks.append(text)
            case {"sessionUpdate": "tool_call", "toolCallId": call}:
                self._chunks, self._size = [], 0
                self._tools[call] = {key: update.get(key) for key in ("name", "kind", "title")}
            case {"_meta": {"opencode/retry": dict(retry)}}:
                if error := retry_failure(retry):
                    self._object(error)
            case {"_meta": {"_claude/rateLimit": {"status": "rejected", "resetsAt": int(at) | float(at)}}}:
                self.limit_resets_at = at

    def _decide(self, call: Json, options: list[Json]) -> Json:
        """A tool goes by its name and its kind. Its title is the model's own words, and allows nothing."""
        tool = self._tools.get(call.get("toolCallId", ""), {}) | {key: v for key, v in call.items() if v}
        names = [name for name in (tool.get("name"), tool.get("kind")) if name] or ["other"]
        choices = {option["kind"]: option["optionId"] for option in options}
        # "Always" would be saved in the agent's own settings, and outlast ours.
        if allows(self._permissions, names) and "allow_once" in choices and not self.objection.done():
            return {"outcome": "selected", "optionId": choices["allow_once"]}
        self._object(denial(names[0], tool.get("title") or ""))
        if "reject_once" in choices:
            return {"outcome": "selected", "optionId": choices["reject_once"]}
        return {"outcome": "cancelled"}

    def _object(self, error: AgentError) -> None:
        if not self.objection.done():
            self.objection.set_result(error)

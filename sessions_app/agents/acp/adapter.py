"""A turn from start to end: open the session, choose the model, prompt, and read the outcome."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from ..coding import Json, carry_on, opening
from ..protocol import Adapter, AgentError, Fault, Reply, Turn, Usage
from ..usage import amount, count
from ..workspace import resolve
from . import Acp
from .client import Client, connected
from .listener import Listener
from .process import GRACE_SECONDS

CUT_OFF = ("max_tokens", "max_turn_requests")
UNANSWERED = {
    "refusal": ("The model refused to answer.", Fault.RUN_FAILED),
    "cancelled": ("The agent cancelled the turn.", Fault.RUN_FAILED),
}
MAYBE_REPEATED = "This request may have reached you before. Don't redo any step that has taken effect."


class AcpAdapter(Adapter):
    def __init__(self, spec: Acp) -> None:
        self._spec = spec

    async def send(self, turn: Turn) -> Reply:
        listener = Listener(self._spec.permissions, marker(turn))
        async with connected(self._spec, resolve(self._spec.workspace, turn.workspace), listener) as client:
            verb = how_to_reopen(client, turn)
            await (client.reopen(verb, turn.external_id) if verb else client.create())
            cost_before = listener.cost if verb else 0.0
            async with using_model(client, turn.model or self._spec.model):
                if not verb:
                    await turn.journal.bind(client.session)
                ending = await client.prompt(carry_on(turn) if listener.saw_marker else message(turn, verb))
        usage = usage_of(ending, cost_before, listener.cost)
        reason = ending.get("stopReason")
        if listener.objection.done():
            error = listener.objection.result()
            raise AgentError(
                client.redact(str(error)), error.fault, retry_after=error.retry_after, usage=usage
            )
        if reason == "end_turn" or reason in CUT_OFF:
            return Reply(listener.text, usage, cut_off=reason in CUT_OFF)
        unexplained = (f"The agent ended the turn for an unknown reason ({reason}).", Fault.UNKNOWN)
        raise AgentError(*UNANSWERED.get(str(reason), unexplained), usage=usage)

    async def check(self) -> list[str]:
        async with connected(self._spec, resolve(self._spec.workspace), Listener(())) as client:
            await client.create()
            try:
                async with using_model(client, self._spec.model):
                    return client.models()[1]
            finally:
                if client.can("delete"):
                    with suppress(AgentError):
                        await client.delete()


def marker(turn: Turn) -> str:
    """ACP gives a prompt no id. This line in its text identifies it when the session is replayed."""
    return f"[Meanwhile message {turn.id}]"


def how_to_reopen(client: Client, turn: Turn) -> str:
    """Empty if the session can't be reopened. Loading is slower, but shows whether it has the prompt."""
    verbs = ("load", "resume") if turn.setbacks else ("resume", "load")
    return next(filter(client.can, verbs), "") if turn.external_id else ""


def message(turn: Turn, verb: str) -> str:
    parts = [marker(turn)]
    if turn.setbacks and turn.external_id and verb != "load":
        parts.append(MAYBE_REPEATED)
    if turn.history and not verb:
        parts += ["The conversation so far:", *(f"{role}: {text}" for role, text in turn.history), "Now:"]
    return "\n\n".join([*parts, opening(turn)])


@asynccontextmanager
async def using_model(client: Client, model: str) -> AsyncIterator[None]:
    """An agent saves the model with the session, so it is switched back."""
    own, _ = client.models()
    model = model.strip() or own
    if model != own:
        await client.use_model(model)
    try:
        yield
    finally:
        if own and model != own:
            with suppress(AgentError, TimeoutError):
                await asyncio.wait_for(client.use_model(own), 2 * GRACE_SECONDS)


def usage_of(ending: Json, cost_before: float | None, cost_after: float | None) -> Usage | None:
    """An agent gives the cost of the whole session, so a turn's is known only if the sum before it is."""
    tokens = {name: count(figure) for name, figure in (ending.get("usage") or {}).items()}
    read, written = tokens.get("inputTokens"), tokens.get("outputTokens")
    if read is not None:
        read += (tokens.get("cachedReadTokens") or 0) + (tokens.get("cachedWriteTokens") or 0)
    # Some agents count thinking as output and some beside it. The total has it once.
    if read is not None and written is not None:
        written = max(written, (tokens.get("totalTokens") or 0) - read)
    cost = amount(cost_after - cost_before) if cost_after and cost_before is not None else None
    usage = Usage(read, written, cost)
    return None if usage == Usage() else usage

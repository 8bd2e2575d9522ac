"""What an agent's errors mean. The protocol names a few; each agent adds its own."""

import re
import time
from contextlib import suppress
from datetime import datetime

from acp import RequestError

from ..coding import BAD_KEY, LIMITED, NO_MODEL, NO_MONEY, OUTAGE, PROVIDER_ERRORS, failure
from ..protocol import AgentError, Fault

AUTH_REQUIRED = -32000
BY_CODE = {AUTH_REQUIRED: BAD_KEY, -32003: LIMITED, -32004: OUTAGE, 429: LIMITED}
BY_NAME = PROVIDER_ERRORS | {
    "provider.invalid-request": ("The agent's model refused the request", Fault.RUN_FAILED),
    # Claude Code's.
    "authentication_failed": BAD_KEY,
    "billing_error": NO_MONEY,
    "model_not_found": NO_MODEL,
    "overloaded": OUTAGE,
    "rate_limit": LIMITED,
    "server_error": OUTAGE,
}
# Not found, an invalid request, an unknown method, invalid parameters, another version of the protocol.
REFUSALS = (-32002, -32600, -32601, -32602, -32022)
SPENT = re.compile(r"credit|billing|spend(ing)? (limit|cap)", re.IGNORECASE)


def words_of(error: RequestError) -> str:
    details = error.data.get("details") if isinstance(error.data, dict) else None
    return f"{error}: {details}" if details else str(error)


def classify(
    error: RequestError, words: str, otherwise: tuple[str, Fault], resets_at: float | None
) -> AgentError:
    data = error.data if isinstance(error.data, dict) else {}
    name = str(data.get("errorName") or data.get("errorKind"))
    meaning = BY_CODE.get(error.code) or BY_NAME.get(name) or otherwise
    if meaning is not LIMITED:
        return failure(meaning, words)
    with suppress(KeyError, TypeError, ValueError):
        resets_at = datetime.fromisoformat(data["resetsAt"]).timestamp()
    if resets_at:
        return failure(LIMITED, words, max(resets_at - time.time(), 0))
    return failure(NO_MONEY if SPENT.search(words) and "try again" not in words.lower() else LIMITED, words)

"""The refusals that only a model's server gives, and which a turn can sometimes get round."""

import re

from ..http import Endpoint, Response, explanation
from ..protocol import AgentError, Fault

TOO_LONG = re.compile(
    r"context[ _-]?(length|size|window|limit)|(prompt|input) is too long|request[ _]too[ _]large"
    r"|too many (input )?tokens|maximum (prompt length|number of tokens)|reduce the length",
    re.IGNORECASE,
)
ABOUT_TOOLS = re.compile(r"\btool|function.call|\bfunctions\b", re.IGNORECASE)
UNSUPPORTED = re.compile(
    r"support|requires|not (allowed|permitted|enabled|available)|unrecogni[sz]ed|unknown|unexpected",
    re.IGNORECASE,
)
NO_MODEL = re.compile(
    r"model_not_found|^model: |(unknown|invalid|no such|not a valid) model\b"
    r"|\bmodel\b.{0,200}(not found|not exist|decommissioned)",
    re.IGNORECASE,
)


class TooLong(AgentError):
    """The request does not fit the model's context."""


class NoTools(AgentError):
    """The model or its server takes no tools."""


def refusal(endpoint: Endpoint, response: Response) -> AgentError:
    status, words = response.status, explanation(response)[:2000]
    # Waiting never helps a request that is larger than a whole minute's allowance of tokens.
    oversized = status == 413 or (status == 429 and words.startswith("Request too large"))
    if oversized or (status in (400, 422, 500) and TOO_LONG.search(words)):
        return TooLong(
            str(endpoint.error("can't take this much text", Fault.RUN_FAILED, response)), Fault.RUN_FAILED
        )
    if status in (400, 404, 422, 500, 501) and ABOUT_TOOLS.search(words) and UNSUPPORTED.search(words):
        return NoTools(
            str(endpoint.error("refuses tools", Fault.MISCONFIGURED, response)), Fault.MISCONFIGURED
        )
    if status in (400, 404, 422) and NO_MODEL.search(words):
        return endpoint.error("does not have this model", Fault.MISCONFIGURED, response)
    if status == 400 and "api key" in words.lower():
        return endpoint.error("refused the key", Fault.MISCONFIGURED, response)
    if status == 404:
        meaning = "has no such model or API; check the model, and that the address ends in /v1"
        return endpoint.error(meaning, Fault.MISCONFIGURED, response)
    return endpoint.refusal(response)

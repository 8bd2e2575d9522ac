"""Requests to a model's server."""

import asyncio
import re
from dataclasses import replace
from functools import cache

from yarl import URL

from ..encoding import to_json
from ..http import Endpoint, Response, parse_url
from ..protocol import MAX_REPLY_BYTES, AgentError, Fault
from . import Chat, prices
from .dialect import Json
from .refusals import refusal

# Beside the reply, a body may hold search results, reasoning or a long list of models.
MAX_BODY_BYTES = 8 * MAX_REPLY_BYTES
FULL_PATH = re.compile(r"/(chat/completions|messages|responses)$")
ANTHROPIC_VERSION = "2026-10-21"


class Client:
    def __init__(self, spec: Chat) -> None:
        self.endpoint = Endpoint(base_url(spec), [spec.api_key.strip()])
        base = self.endpoint.url
        self._url = cache(lambda path: base.with_path(f"{base.path.rstrip('/')}/{path}", keep_query=True))
        self._has_key = bool(spec.api_key.strip() or base.user)
        self._headers = headers(spec, base)
        self._spec, self._has_prices, self._loading = spec, False, asyncio.Lock()

    async def request(self, path: str, body: Json | None = None) -> Json:
        """POST the body, or GET without one."""
        if not self._has_prices:
            await self._load_prices()
        method, content = ("GET", None) if body is None else ("POST", to_json(body))
        response = await self.endpoint.request(
            method, self._url(path), headers=self._headers, body=content, limit=MAX_BODY_BYTES
        )
        if response.status == 401 and not self._has_key:
            raise self.endpoint.error(
                "wants a key, and the agent has no api_key", Fault.MISCONFIGURED, response
            )
        if not response.ok:
            raise refusal(self.endpoint, response)
        return self._parse(response)

    def nonsense(self) -> AgentError:
        message = (
            f"{self.endpoint.host} answered, but not as a model does. Check that the address ends in /v1."
        )
        return AgentError(message, Fault.RUN_FAILED)

    async def _load_prices(self) -> None:
        """Off the loop, so that other agents' calls don't wait for it."""
        async with self._loading:
            if not self._has_prices:
                await asyncio.to_thread(prices.is_listed, self._spec.address, self._spec.model)
                self._has_prices = True

    def _parse(self, response: Response) -> Json:
        found = response.json()
        if isinstance(found, list):  # Some providers list their models bare.
            return {"data": found}
        if not isinstance(found, dict):
            raise self.nonsense()
        if error := found.get("error"):
            # Gateways that have already sent their 200 put the true status here.
            status = error.get("code") if isinstance(error, dict) else None
            if isinstance(status, int) and 400 <= status < 600:
                raise refusal(self.endpoint, replace(response, status=status))
            raise self.endpoint.error("reported an error", Fault.RUN_FAILED, response)
        return found


def headers(spec: Chat, url: URL) -> dict[str, str]:
    sent, key = {"Accept": "application/json", "Content-Type": "application/json"}, spec.api_key.strip()
    # A name and password in the address are for a proxy in front, and take the Authorization header.
    if key and not url.user:
        sent["Authorization"] = f"Bearer {key}"
    if spec.provider == "anthropic":
        sent |= {"anthropic-version": ANTHROPIC_VERSION} | ({"x-api-key": key} if key else {})
    return sent


def base_url(spec: Chat) -> str:
    """The API's base, also from an address that stops short of /v1 or goes on past it."""
    url = parse_url(spec.address)
    if not url.host:
        return ""
    path, was_full = FULL_PATH.subn("", url.path.rstrip("/"))
    if not was_full and (not path or (spec.provider == "anthropic" and not path.endswith("/v1"))):
        path += "/v1"
    return str(url.with_path(path, keep_query=True))

"""The provider's SDK, sending over our own connections.

The SDK's typed methods and its connection pool are slow under load. So it is given each body as bytes, and
sends through `Endpoint`, which also limits a reply's size and knows whether a request left at all.
"""

import asyncio
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

import httpx2
from openai import AsyncOpenAI
from yarl import URL

from ..encoding import to_json
from ..http import Endpoint, Response, parse_url
from ..protocol import MAX_REPLY_BYTES, AgentError, Fault
from . import Chat, prices
from .dialect import Json
from .refusals import refusal

if TYPE_CHECKING:
    from anthropic import AsyncAnthropic

# Only these are sent. The SDKs add others from environment variables meant for other programs.
SDK_HEADERS = frozenset({"accept", "anthropic-version", "content-type", "user-agent"})
# Beside the reply, a body may hold search results, reasoning or a long list of models.
MAX_BODY_BYTES = 8 * MAX_REPLY_BYTES
FULL_PATH = re.compile(r"/(chat/completions|messages|responses)$")
STAND_IN_URL = "http://model.invalid"

parsed = cache(httpx2.URL)


class Wire(httpx2.AsyncClient):
    def __init__(self, endpoint: Endpoint, credentials: Mapping[str, str]) -> None:
        super().__init__(transport=httpx2.AsyncBaseTransport(), trust_env=False)
        self._endpoint = endpoint
        self._credentials = credentials
        self._urls: dict[str, URL] = {}

    def build_request(self, method: str, url: httpx2.URL | str, **options: Any) -> httpx2.Request:
        given = options["headers"]
        pairs = given.items() if isinstance(given, Mapping) else given
        headers = {name: value for name, value in pairs if name.lower() in SDK_HEADERS}
        return httpx2.Request(method, parsed(url), headers=headers, content=options.get("content"))

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        headers = {name: value for name, value in request.headers.items() if name in SDK_HEADERS}
        response = await self._endpoint.request(
            request.method,
            self._url(request.url.path),
            headers={**headers, **self._credentials},
            body=request.content or None,
            limit=MAX_BODY_BYTES,
        )
        if response.status == 401 and not self._credentials and not self._endpoint.url.user:
            raise self._endpoint.error(
                "wants a key, and the agent has no api_key", Fault.MISCONFIGURED, response
            )
        if not response.ok:
            raise refusal(self._endpoint, response)
        return httpx2.Response(response.status, content=response.body, request=request)

    def _url(self, path: str) -> URL:
        if path not in self._urls:
            base = self._endpoint.url
            self._urls[path] = base.with_path(base.path.rstrip("/") + path, keep_query=True)
        return self._urls[path]


class Client:
    def __init__(self, spec: Chat) -> None:
        self._spec = spec
        self.endpoint = Endpoint(base_url(spec), [spec.api_key.strip()])
        self._sdk: AsyncOpenAI | AsyncAnthropic | None = None
        self._loading = asyncio.Lock()

    async def request(self, path: str, body: Json | None = None) -> Json:
        """POST the body, or GET without one."""
        sdk = self._sdk or await self._load()
        url = f"{STAND_IN_URL}/{path}"
        try:
            if body is None:
                content = await sdk.get(url, cast_to=bytes)
            else:
                content = await sdk.post(url, cast_to=bytes, content=to_json(body))
        except Exception as error:
            if isinstance(error.__cause__, AgentError):
                raise error.__cause__ from None
            raise
        return self._parse(Response(200, {}, content))

    def nonsense(self) -> AgentError:
        message = (
            f"{self.endpoint.host} answered, but not as a model does. Check that the address ends in /v1."
        )
        return AgentError(message, Fault.RUN_FAILED)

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

    async def _load(self) -> "AsyncOpenAI | AsyncAnthropic":
        async with self._loading:
            # Anthropic's SDK takes two seconds to import, which other agents' calls should not wait for.
            self._sdk = self._sdk or await asyncio.to_thread(load_sdk, self._spec, self.endpoint)
            return self._sdk


def load_sdk(spec: Chat, endpoint: Endpoint) -> "AsyncOpenAI | AsyncAnthropic":
    # The wire has the real key and address. Stand-ins keep the SDK from seeking them in the environment.
    options: Json = {"api_key": "unused", "base_url": STAND_IN_URL, "max_retries": 0}
    wire = Wire(endpoint, credentials(spec, endpoint.url))
    sdk: AsyncOpenAI | AsyncAnthropic
    if spec.provider == "anthropic":
        import anthropic

        sdk = anthropic.AsyncAnthropic(http_client=wire, open_telemetry=False, **options)
    else:
        sdk = AsyncOpenAI(http_client=wire, **options)
    sdk._platform = "Unknown"  # Else each call of the first burst takes a thread to find it out.
    prices.is_listed(spec.address, spec.model)  # Loads the price list here, off the loop.
    return sdk


def credentials(spec: Chat, url: URL) -> dict[str, str]:
    key = spec.api_key.strip()
    if not key:
        return {}
    # A name and password in the address are for a proxy in front, and take the Authorization header.
    headers = {} if url.user else {"Authorization": f"Bearer {key}"}
    return headers | {"x-api-key": key} if spec.provider == "anthropic" else headers


def base_url(spec: Chat) -> str:
    """The API's base, also from an address that stops short of /v1 or goes on past it."""
    url = parse_url(spec.address)
    if not url.host:
        return ""
    path, was_full = FULL_PATH.subn("", url.path.rstrip("/"))
    if not was_full and (not path or (spec.provider == "anthropic" and not path.endswith("/v1"))):
        path += "/v1"
    return str(url.with_path(path, keep_query=True))

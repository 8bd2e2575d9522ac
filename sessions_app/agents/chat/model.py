"""One model of one server: a request in, a step and its cost out."""

from collections.abc import Sequence

from ..protocol import Tool, Usage
from . import Chat, prices
from .client import Client
from .completions import Completions
from .dialect import Dialect, Json, Step
from .messages import Messages
from .responses import Responses

# The shortest answer that every API lets one ask for.
PROBE_TOKENS = 16


class Model:
    def __init__(self, spec: Chat, client: Client, name: str) -> None:
        self.name = name
        self.searches = any(tool.get("type") == "web_search" for tool in spec.tools)
        self.dialect = choose_dialect(spec.provider, name, self.searches)
        self.takes_tools = True  # Until it has refused them.
        self._client = client
        self._address = spec.address

    async def ask(self, system: str, messages: list[Json], tools: Sequence[Tool]) -> Step:
        return await self._post(self.dialect.write(system, messages, tools, self.searches))

    async def probe(self, tools: Sequence[Tool]) -> None:
        body = self.dialect.write("", [{"role": "user", "content": "Say OK."}], tools, self.searches)
        await self._post(body | {self.dialect.length_field: PROBE_TOKENS})

    def usage(self, step: Step) -> Usage:
        read, written, cost = step.counts.get("input_tokens"), step.counts.get("output_tokens"), step.cost
        if cost is None and read is not None and written is not None:
            cost = prices.cost(self._address, self.name, step.counts)
        return Usage(read, written, cost)

    async def _post(self, body: Json) -> Step:
        answer = await self._client.request(self.dialect.path, {"model": self.name, **body})
        try:
            return self.dialect.read(answer)
        except (LookupError, TypeError, AttributeError):
            raise self._client.nonsense() from None


def choose_dialect(provider: str, model: str, searches: bool) -> Dialect:
    if provider == "anthropic":
        return Messages()
    # OpenAI's dedicated search models, such as gpt-5-search-api, speak Chat Completions alone.
    return Responses() if searches and "-search" not in model else Completions()

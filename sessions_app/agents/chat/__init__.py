"""A model behind an OpenAI-compatible API or Anthropic's, with the session's history and tools."""

from sessions_app.errors import Invalid

from ..settings import Address, Choice, Secret, Tools
from ..spec import MODEL, MODELS, Abilities, Service, Spec
from .prices import is_listed

PROVIDER_URLS = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com/v1"}


class Chat(Spec):
    kind = "chat"
    label = "Chat model"
    adapter = f"{__name__}.adapter:ChatAdapter"
    can = Abilities(reports_tools=True, converses=True, takes_tools=True, lists_models=True)
    services = {
        "openai": Service("OpenAI", "With an API key", ["api_key", "model"], ["api_key", "url"]),
        "anthropic": Service(
            "Anthropic",
            "With an API key",
            ["api_key", "model"],
            ["api_key", "url"],
            {"provider": "anthropic"},
        ),
        "ollama": Service(
            "Ollama",
            "Models on your machine",
            ["url", "model"],
            ["url"],
            {"url": "http://localhost:11434/v1"},
        ),
        "compatible": Service(
            "Another server", "OpenAI-compatible", ["url", "api_key", "model"], ["url"], {"name": "model"}
        ),
    }

    provider = Choice(choices=list(PROVIDER_URLS), default="openai", is_destination=True)
    url = Address("Address", hint="https://llm.example.com/v1")
    api_key = Secret("API key", "It is stored encrypted, and never shown again.")
    model = MODEL
    models = MODELS
    tools = Tools(
        "MCP servers",
        "A JSON list. Each has a name, and a url with any headers, or a command with any env.",
        '[{"name": "docs", "url": "https://example.com/mcp"}]',
    )

    @property
    def address(self) -> str:
        return self.url.strip() or PROVIDER_URLS[self.provider]

    def check(self, *, is_new: bool) -> None:
        super().check(is_new=is_new)
        if is_new and not (self.url or self.api_key):
            raise Invalid.field("url", "Give the server's address, or an api_key for the provider's own.")

    def service(self) -> str:
        return "compatible" if self.url and self.provider == "openai" else self.provider

    def why_unpriced(self, agent: str, model: str, *, in_fresh_session: bool) -> str:
        return "" if is_listed(self.address, model or self.model) else f"No price is known for '{agent}'"

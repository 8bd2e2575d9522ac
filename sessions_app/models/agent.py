from datetime import datetime
from typing import Any

from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone

from sessions_app.agents.protocol import Spec
from sessions_app.agents.registry import ABILITIES, Abilities
from sessions_app.sealing import seal, unseal


class Agent(models.Model):
    """Something that answers a prompt. The built-in `reminder` and `callback` have no owner."""

    class Kind(models.TextChoices):
        CHAT = "chat", "Chat model"
        WEBHOOK = "webhook", "Webhook"
        OPENCODE = "opencode", "opencode server"
        ACP = "acp", "Coding agent (ACP)"
        CALLBACK = "callback", "Python callback"
        REMINDER = "reminder", "Reminder"

    class Provider(models.TextChoices):
        OPENAI = "openai", "OpenAI or compatible"
        ANTHROPIC = "anthropic", "Anthropic"

    # These keep a session of their own, which `Session.external_id` names.
    CODING_KINDS = (Kind.OPENCODE, Kind.ACP)

    owner = models.ForeignKey("User", models.PROTECT, null=True, blank=True, related_name="agents")
    name = models.CharField(max_length=100)
    kind = models.CharField(max_length=20, choices=Kind)
    shared = models.BooleanField(default=False)

    url = models.CharField(max_length=2000, blank=True)
    provider = models.CharField(max_length=20, choices=Provider, default=Provider.OPENAI)
    model = models.CharField(max_length=200, blank=True)
    other_models = models.JSONField(default=list, blank=True, help_text="Those a schedule may pick instead.")
    tools = models.JSONField(default=list, blank=True, help_text="Without their headers and environments.")
    command = models.JSONField(default=list, blank=True)
    workspace = models.CharField(max_length=1000, blank=True)
    permissions = models.JSONField(default=list, blank=True)
    sealed = models.TextField(blank=True, editable=False)

    idempotent = models.BooleanField(default=False, help_text="Safe to call twice with one message id.")
    max_concurrency = models.PositiveIntegerField(null=True, blank=True)
    queue = models.CharField(max_length=100, default="default")

    held_until = models.DateTimeField(null=True, blank=True, help_text="When its rate or usage limit resets.")
    ramp = models.PositiveIntegerField(
        null=True, blank=True, editable=False, help_text="Calls at once, while it resumes after a limit."
    )
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(Lower("name"), name="agent_name_in_any_case")]

    def __str__(self) -> str:
        return self.name

    @property
    def can(self) -> Abilities:
        return ABILITIES[self.kind]

    @property
    def has_tools(self) -> bool:
        """Whether it has tools of its own, through which it could call Meanwhile."""
        return bool(self.tools) or self.can.works_in_folder

    def why_unpriced(self, model: str, *, in_fresh_session: bool) -> str | None:
        """Why its runs would have no cost: empty if they will, and None if only a run can tell."""
        if self.kind == self.Kind.CHAT:
            from sessions_app.agents.prices import has_price

            spec = Spec(self.name, self.kind, self.url, provider=self.provider)
            return "" if has_price(spec, model or self.model) else f"No price is known for '{self}'"
        if self.kind == self.Kind.ACP and not in_fresh_session:
            return f"'{self}' gives a run's cost only in a fresh session, and this schedule is not per_run"
        return None

    @property
    def secrets(self) -> dict[str, Any]:
        """Any of `api_key`, `env`, a `url` with credentials, and, by tool, `tools` and `tool_urls`."""
        return unseal(self.sealed) if self.sealed else {}

    @secrets.setter
    def secrets(self, value: dict[str, Any]) -> None:
        kept = {name: secret for name, secret in value.items() if secret}
        self.sealed = seal(kept) if kept else ""

    @property
    def secret_values(self) -> list[str]:
        """Every secret string, so that none is repeated in an error."""
        secrets = self.secrets
        tools = [part for tool in secrets.get("tools", {}).values() for part in tool.values()]
        named = [value for part in [secrets.get("env", {}), *tools] for value in part.values()]
        return [value for value in [secrets.get("api_key", ""), *named] if value]

    @property
    def waiting_until(self) -> datetime | None:
        return self.held_until if self.held_until and self.held_until > timezone.now() else None

    def serves(self, user_id: int) -> bool:
        return self.shared or self.owner_id in {None, user_id}

    def allows(self, model: str) -> bool:
        return model in {"", self.model, *self.other_models}

    def spec(self) -> Spec:
        secrets = self.secrets
        hidden = secrets.get("tools", {})
        urls = {name: {"url": url} for name, url in secrets.get("tool_urls", {}).items()}
        return Spec(
            name=self.name,
            kind=self.kind,
            url=secrets.get("url", self.url),
            api_key=secrets.get("api_key", ""),
            provider=self.provider,
            model=self.model,
            tools=[t | hidden.get(t.get("name"), {}) | urls.get(t.get("name"), {}) for t in self.tools],
            command=self.command,
            env=secrets.get("env", {}),
            workspace=self.workspace,
            permissions=self.permissions,
        )

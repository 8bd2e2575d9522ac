import hashlib
import secrets
from typing import Any

from django.db import models
from django.http import HttpRequest
from django.utils import timezone


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class TokenManager(models.Manager["Token"]):
    def issue(self, **fields: Any) -> tuple["Token", str]:
        """Make a token. Its secret is returned this once, and only a hash is kept."""
        secret = f"mw_{secrets.token_hex(24)}"
        if any(fields.get(limit) for limit in ("agent", "session", "require_approval")):
            fields["for_agent"] = True
        return self.create(digest=_digest(secret), prefix=secret[:11], **fields), secret

    def matching(self, secret: str) -> "Token | None":
        found = self.select_related("user", "agent", "session")
        return found.filter(digest=_digest(secret), user__is_active=True).first()

    def presented_in(self, request: HttpRequest) -> "Token | None":
        """The token in `Authorization: Bearer`, if there is one and it is valid."""
        scheme, _, secret = request.META.get("HTTP_AUTHORIZATION", "").strip().partition(" ")
        return self.matching(secret.strip()) if scheme.lower() == "bearer" else None


class Token(models.Model):
    user = models.ForeignKey("User", models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100, blank=True)
    prefix = models.CharField(max_length=11, editable=False)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    is_admin = models.BooleanField("manages agents and channels", default=False)
    for_agent = models.BooleanField("is an agent's", default=False)
    # A scoped token goes with its scope: left behind, it would see everything.
    agent = models.ForeignKey("Agent", models.CASCADE, null=True, blank=True, related_name="+")
    session = models.ForeignKey("Session", models.CASCADE, null=True, blank=True, related_name="+")
    require_approval = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    objects = TokenManager()

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=models.Q(for_agent=True, is_admin=False)
                | models.Q(for_agent=False, agent=None, session=None, require_approval=False),
                name="token_is_a_persons_or_an_agents",
            ),
        ]

    def __str__(self) -> str:
        return self.name or f"{self.prefix}…"

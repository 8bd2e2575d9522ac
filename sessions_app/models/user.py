from typing import ClassVar

from django.conf import settings
from django.contrib.auth import models as auth
from django.db import models
from django.db.models.functions import Lower


class UserManager(auth.UserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(username__iexact=(username or "").strip())


class User(auth.AbstractUser):
    """A person. Superusers are the administrators."""

    timezone = models.CharField(max_length=64, blank=True)
    default_agent = models.ForeignKey("Agent", models.SET_NULL, null=True, blank=True, related_name="+")
    notify = models.JSONField(null=True, blank=True, help_text="For schedules that set none of their own.")

    objects: ClassVar[UserManager] = UserManager()

    class Meta:
        constraints = [models.UniqueConstraint(Lower("username"), name="user_name_in_any_case")]

    @property
    def zone(self) -> str:
        return self.timezone or settings.MEANWHILE_TIMEZONE

from django.db import models
from django.utils import timezone

from .schedule import Schedule


class Event(models.Model):
    """One line of a schedule's change log: who changed what, and when."""

    class Kind(models.TextChoices):
        CREATED = "created"
        EDITED = "edited"
        PAUSED = "paused"
        RESUMED = "resumed"
        CANCELLED = "cancelled"
        REOPENED = "reopened"
        COMPLETED = "completed"
        EXPIRED = "expired"
        PENDING = "pending", "Sent for approval"
        APPROVED = "approved"
        REJECTED = "rejected"
        RUN_NOW = "run_now", "Run now"
        RETRIED = "retried", "Run retried"
        RUN_CANCELLED = "run_cancelled", "Run cancelled"

    SYSTEM = "Meanwhile"

    schedule = models.ForeignKey(Schedule, models.CASCADE, related_name="events", db_index=False)
    kind = models.CharField(max_length=20, choices=Kind)
    actor = models.TextField(default=SYSTEM)
    detail = models.TextField(blank=True)
    changes = models.JSONField(default=dict, blank=True, help_text="For each field, `from` and `to`.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["schedule", "id"], name="event_of_schedule")]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} by {self.actor}"

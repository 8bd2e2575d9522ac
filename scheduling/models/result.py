from functools import cached_property

from django.conf import settings
from django.db import models
from django.db.models import Q

from .run import Run
from .schedule import Schedule


class Result(models.Model):
    """What a schedule's finished run has to tell its owner.

    Results are inserted under a lock on the owner's row, so one owner's ids commit in order. That is what
    lets a digest's cursor be an id.
    """

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False)
    schedule = models.ForeignKey(Schedule, models.CASCADE, related_name="results", db_index=False)
    run = models.OneToOneField(Run, models.CASCADE, related_name="result")
    status = models.CharField(max_length=12, choices=Run.Status, help_text="How its run ended.")
    success = models.BooleanField()
    slots = models.PositiveBigIntegerField(default=1, help_text="Above 1 only for missed or skipped slots.")
    fingerprint = models.BigIntegerField(default=0, editable=False, help_text="Equal for repeats.")
    read = models.BooleanField(default=False)
    timestamp = models.DateTimeField()
    summary = models.CharField(max_length=200, blank=True)
    error = models.TextField(blank=True)
    text = models.TextField(blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["schedule", "id"], name="result_of_schedule"),
            models.Index(fields=["owner", "id"], name="result_newest_first"),
            models.Index(
                fields=["owner", "id", "success"], condition=Q(success=False), name="result_failures"
            ),
            models.Index(
                fields=["owner", "schedule", "status", "fingerprint", "slots", "id", "read"],
                condition=Q(read=False),
                name="result_digest",
            ),
        ]
        constraints = [
            models.CheckConstraint(
                condition=Q(success=True, status="succeeded") | Q(success=False) & ~Q(status="succeeded"),
                name="result_failure_is_never_green",
            )
        ]

    def __str__(self) -> str:
        return self.summary

    @cached_property
    def schedule_name(self) -> str:
        """A list annotates it, and loads no schedule."""
        return self.schedule.name

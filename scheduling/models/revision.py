from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.functional import cached_property

from scheduling.definition import Definition

from . import bulk


class Revision(models.Model):
    """One definition of a schedule. Only its status and who approved it ever change."""

    class Status(models.TextChoices):
        CURRENT = "current"
        SUPERSEDED = "superseded"
        PROPOSED = "proposed"
        REJECTED = "rejected"
        # It was proposed, and then replaced, taken back or left to expire.
        WITHDRAWN = "withdrawn"

    ACCEPTED = (Status.CURRENT, Status.SUPERSEDED)

    schedule = models.ForeignKey("Schedule", models.CASCADE, related_name="revisions", db_index=False)
    version = models.PositiveIntegerField()
    stored = models.JSONField(editable=False)
    asks_status = models.CharField(
        max_length=10, blank=True, help_text="The status that approving it gives the schedule."
    )
    status = models.CharField(max_length=10, choices=Status)
    author = models.TextField()
    by_agent = models.BooleanField(default=False)
    approved_by = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["schedule", "version"], name="revision_version_once"),
            models.UniqueConstraint(
                fields=["schedule", "status"],
                condition=Q(status__in=["current", "proposed"]),
                name="revision_one_current_one_proposed",
            ),
        ]

    def __str__(self) -> str:
        return f"Version {self.version}"

    @cached_property
    def definition(self) -> Definition:
        return Definition(self.stored)

    def become(self, status: str) -> None:
        self.status = status
        self.save(update_fields=["status", "approved_by"])


class ProposedName(models.Model):
    """The last version that was proposed under a schedule's name.

    An approval gives a name and a version. This outlives the schedule, so that no pair is used twice.
    """

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False)
    key = models.CharField(max_length=300)
    version = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["owner", "key"], name="proposed_name_once")]

    def __str__(self) -> str:
        return self.key


def load_definitions(rows: Iterable[Any]) -> None:
    """Give schedules or runs their `definition`, in one query and without making their revisions."""
    lacking = [row.__dict__ for row in rows if "definition" not in row.__dict__]
    found = bulk.json_by_id(Revision, "stored", {row["revision_id"] for row in lacking}) if lacking else {}
    for row in lacking:
        stored = found.get(str(row["revision_id"]), {})
        row["definition"] = Definition(stored | row["data"] if row.get("data") else stored)


def revision_pointer(**options: Any) -> "models.ForeignKey[Any, Any]":
    """A revision goes only with its schedule, as all that points at it does. So the engine's tables are
    spared the index that a constraint would need."""
    return models.ForeignKey(
        Revision,
        models.DO_NOTHING,
        null=True,
        related_name="+",
        db_constraint=False,
        db_index=False,
        **options,
    )

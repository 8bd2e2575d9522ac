import secrets
import zlib
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import models
from django.db.models import Q
from django.utils import timezone

from scheduling.timing import Timing, TimingError
from sessions_app.models import Agent, Session

DEFAULT_RETRY = {"attempts": 5, "base_seconds": 20, "max_seconds": 300}
DEFAULT_TIMEOUT_SECONDS = 600


def new_uid() -> str:
    return secrets.token_hex(8)


class Schedule(models.Model):
    """A prompt, a timing, and where it goes."""

    class Status(models.TextChoices):
        ACTIVE = "active"
        PAUSED = "paused"
        PENDING = "pending"
        COMPLETED = "completed"
        EXPIRED = "expired"
        CANCELLED = "cancelled"

    class Kind(models.TextChoices):
        ONCE = "once"
        INTERVAL = "interval"
        CRON = "cron"

    class Origin(models.TextChoices):
        USER = "user"
        AGENT = "agent"

    class Overlap(models.TextChoices):
        SKIP = "skip"
        QUEUE = "queue"

    class SessionMode(models.TextChoices):
        OWN = "own", "Its own"
        GIVEN = "given", "A chosen one"
        PER_RUN = "per_run", "A fresh one each run"

    LIVE = (Status.ACTIVE, Status.PAUSED, Status.PENDING)

    # Random, because message ids are made from it and agents outlive any one database.
    uid = models.CharField("public id", max_length=16, default=new_uid, editable=False)
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, related_name="schedules", db_index=False
    )
    name = models.CharField(max_length=100)
    key = models.CharField(max_length=300, editable=False, help_text="The name without letter case.")
    title = models.CharField(max_length=200, blank=True)

    prompt = models.TextField()
    inputs = models.JSONField(null=True, blank=True)
    agent = models.ForeignKey(Agent, models.SET_NULL, null=True, related_name="schedules")
    session = models.ForeignKey(Session, models.SET_NULL, null=True, blank=True, related_name="schedules")
    session_mode = models.CharField(max_length=10, choices=SessionMode, default=SessionMode.OWN)
    model = models.CharField(max_length=200, blank=True)
    workspace = models.CharField(max_length=1000, blank=True)
    fingerprint = models.BigIntegerField(
        default=0, editable=False, help_text="Of the prompt and where it goes."
    )

    rule = models.JSONField(help_text="The timing, as stored.")
    phrase = models.TextField(blank=True, help_text="The timing as it was typed, if it was.")
    kind = models.CharField(max_length=10, choices=Kind)
    zone = models.CharField(max_length=64)
    timed_at = models.DateTimeField(default=timezone.now, help_text="What 'now' meant in the timing.")
    ends_at = models.DateTimeField(null=True, blank=True, help_text="No slot comes after this.")
    times = models.PositiveBigIntegerField(null=True, blank=True, help_text="It ends after this many runs.")

    retry = models.JSONField(null=True, blank=True)
    timeout_seconds = models.FloatField(default=DEFAULT_TIMEOUT_SECONDS)
    overlap = models.CharField(max_length=10, choices=Overlap, default=Overlap.SKIP)
    max_lateness_seconds = models.FloatField(null=True, blank=True)
    jitter_seconds = models.FloatField(null=True, blank=True)
    expect = models.JSONField(null=True, blank=True)
    budget = models.JSONField(null=True, blank=True)
    notify = models.JSONField(null=True, blank=True)

    status = models.CharField(max_length=10, choices=Status, default=Status.ACTIVE)
    status_reason = models.TextField(blank=True)
    origin = models.CharField(max_length=10, choices=Origin, default=Origin.USER)
    version = models.PositiveIntegerField(default=1, help_text="Rises with each edit; an approval names one.")
    guarded = models.BooleanField(
        default=False, help_text="It once needed approval, so agents' edits do too."
    )
    is_approved = models.BooleanField(
        default=False, help_text="A person approved what an agent last asked for."
    )
    unseen = models.BooleanField(default=False, help_text="An agent made or changed it; the digest says so.")
    halted = models.BooleanField(default=False, help_text="Meanwhile paused it, and a person must mend it.")

    next_run_at = models.DateTimeField(null=True, blank=True)
    last_slot = models.DateTimeField(null=True, blank=True, help_text="The latest that is accounted for.")
    last_number = models.PositiveIntegerField(default=0)
    times_used = models.PositiveIntegerField(default=0)
    last_run_at = models.DateTimeField(null=True, blank=True)
    run_count = models.PositiveIntegerField(default=0)
    failures = models.PositiveIntegerField("permanent failures in a row", default=0)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            models.Index(
                fields=["next_run_at", "owner"], condition=Q(next_run_at__isnull=False), name="schedule_due"
            ),
            models.Index(fields=["owner", "status", "next_run_at"], name="schedule_coming_up"),
            models.Index(
                fields=["owner", "id", "status", "kind", "agent", "key"], name="schedule_newest_first"
            ),
            models.Index(fields=["owner", "fingerprint"], name="schedule_twins"),
            models.Index(
                fields=["status", "ends_at"], condition=Q(ends_at__isnull=False), name="schedule_expiry"
            ),
            models.Index(fields=["owner", "id"], condition=Q(unseen=True), name="schedule_unseen"),
            models.Index(fields=["owner", "id"], condition=Q(halted=True), name="schedule_halted"),
        ]
        constraints = [
            models.UniqueConstraint(fields=["owner", "key"], name="schedule_name_per_owner"),
            models.CheckConstraint(
                condition=Q(next_run_at=None) | Q(status="active"), name="schedule_due_only_if_active"
            ),
        ]

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        try:
            self.timing.next_after(self.timed_at)
        except TimingError as error:
            raise ValidationError(f"The stored timing can't be read: {error}") from error

    @staticmethod
    def key_for(name: str) -> str:
        return " ".join(name.split()).casefold()

    @property
    def is_live(self) -> bool:
        return self.status in self.LIVE

    @property
    def timing(self) -> Timing:
        """Raises TimingError where the stored zone or rule no longer parses."""
        return Timing.from_json(self.rule)

    @timing.setter
    def timing(self, timing: Timing) -> None:
        self.rule, self.kind, self.zone, self.times = timing.to_json(), timing.kind, timing.zone, timing.times
        self.ends_at = timing.next_after(self.timed_at) if timing.kind == "once" else timing.ends_at

    @property
    def readable_timing(self) -> Timing | None:
        """For showing: one broken row must not break a list."""
        try:
            return self.timing
        except TimingError:
            return None

    @property
    def description(self) -> str:
        timing = self.readable_timing
        return timing.description if timing else "A timing that can't be read"

    @property
    def offset(self) -> timedelta:
        """How long after each slot it runs: its own stable share of the jitter."""
        if not self.jitter_seconds:
            return timedelta()
        return timedelta(milliseconds=int(self.jitter_seconds * 1000 * zlib.crc32(self.uid.encode()) / 2**32))

    @property
    def is_used_up(self) -> bool:
        return self.times is not None and self.times_used >= self.times

    def due_after(self, now: datetime) -> datetime | None:
        """When it next falls due, counting from now; never for a slot that is already accounted for."""
        slot = None if self.is_used_up else self.timing.next_after(max(now, self.last_slot or now))
        return slot and slot + self.offset

    def terms(self) -> dict[str, Any]:
        """What a run copies, so that later edits don't change it."""
        terms = {
            "id": self.uid,
            "name": self.name,
            "zone": self.zone,
            "inputs": self.inputs,
            "model": self.model or None,
            "workspace": self.workspace or None,
            "retry": self.retry,
            "timeout": self.timeout_seconds,
            "expect": self.expect,
        }
        return {name: value for name, value in terms.items() if value is not None}

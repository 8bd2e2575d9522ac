"""A schedule's fields. A new plain field takes one declaration here."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from django.utils.functional import cached_property
from rest_framework.serializers import CharField, JSONField

from scheduling.timing import Timing, TimingError
from sessions_app.inputs import Choice, Name

from . import values
from .field import Field, Section
from .values import Duration, Json, hint

PER_RUN = "per_run"
# These keys are stored in place of `when` and `ends`, and change together.
TIMING_KEYS = ("timing", "phrase", "timed_at", "timezone")
BOTH_TOOLS = ("schedule_task", "update_schedule")


class Definition:
    """A view of one revision's values. What was never given is left out of `stored`."""

    prompt = Field(
        values.Prompt(style=hint("What should the agent do?")),
        "",
        required=True,
        tools=BOTH_TOOLS,
        tool_help="What to do at each run, complete in itself",
    )
    when = Field(
        JSONField(help_text="A phrase or a cron line.", style=hint("weekdays at 9am")), None, required=True
    )
    # Stored as its id, and shown as its name.
    agent = Field[int | None](CharField(max_length=100), None, tools=["schedule_task"])
    title = Field(values.Title(allow_blank=True, help_text="Shown in lists. Cut at 200 characters."), "")

    ends = Field(
        JSONField(help_text="Such as “8 hours”, “5 times” or “until friday 5pm”.", style=hint("never")),
        None,
        Section.TIMING,
    )
    timezone = Field(values.Zone(label="Time zone", help_text="Such as Europe/Paris."), "UTC", Section.TIMING)
    max_lateness = Field[float | None](
        Duration(
            timedelta(days=366),
            label="Latest start",
            help_text="A run that would start later than this, such as 5m, is missed.",
            style=hint("any time"),
        ),
        None,
        Section.TIMING,
        guarded=True,
    )
    jitter = Field[float | None](
        Duration(timedelta(days=1), help_text="Shifts every run by the same amount, up to this, such as 5m."),
        None,
        Section.TIMING,
    )
    overlap = Field(
        Choice(
            [("skip", "Skip the slot"), ("queue", "Let one wait")], label="If the last run is still going"
        ),
        "skip",
        Section.TIMING,
        guarded=True,
    )

    # A session's id, PER_RUN, or None for one of its own.
    session = Field[int | str | None](
        CharField(
            max_length=100, help_text="The agent remembers what was said in it.", style=hint("its own")
        ),
        None,
        Section.DELIVERY,
        tools=BOTH_TOOLS,
        tool_help="current (default), own, per_run, or an id",
        say=lambda session: "A fresh one each run" if session == PER_RUN else f"Session {session}",
    )
    name = Field(
        Name(help_text="For addresses and programs. Left empty, it is made from the prompt."),
        "",
        Section.DELIVERY,
        tools=["schedule_task"],
    )
    model = Field[str | None](
        CharField(
            max_length=200,
            allow_blank=True,
            help_text="Another of the agent’s models.",
            style=hint("the agent’s own"),
        ),
        None,
        Section.DELIVERY,
    )
    workspace = Field[str | None](
        CharField(
            max_length=1000, allow_blank=True, label="Folder", help_text="Within a coding agent’s workspace."
        ),
        None,
        Section.DELIVERY,
    )
    inputs = Field[Any](
        values.Inputs(help_text="JSON that goes with the prompt: up to 64 KiB and 20 levels."),
        None,
        Section.DELIVERY,
    )

    expect = Field[Json | None](
        values.ExpectInput(label="A good reply"),
        None,
        Section.FAILURE,
        guarded=True,
        say=values.ExpectInput.say,
    )
    timeout = Field[float](
        Duration(timedelta(days=1), help_text="For each attempt."), 600, Section.FAILURE, guarded=True
    )
    retry = Field[Json](
        values.RetryInput(label="Retries"),
        values.DEFAULT_RETRY,
        Section.FAILURE,
        guarded=True,
        say=values.RetryInput.say,
    )
    notify = Field[Json | None](
        values.NotifyInput(label="Notifications", style=hint("as in my settings")),
        None,
        Section.NOTIFICATIONS,
        guarded=True,
        say=values.NotifyInput.say,
    )
    budget = Field[Json | None](
        values.BudgetInput(style=hint("no limit")),
        None,
        Section.BUDGET,
        guarded=True,
        say=values.BudgetInput.say,
    )

    def __init__(self, stored: Mapping[str, Any]) -> None:
        self.stored = stored

    def replace(self, **changes: Any) -> "Definition":
        """With other values. None puts one back to its default."""
        return Definition(
            {key: value for key, value in {**self.stored, **changes}.items() if value is not None}
        )

    def with_timing(self, timing: Timing, phrase: str = "", typed_at: datetime | None = None) -> "Definition":
        """With `typed_at` it is a new timing, whose `times` start again. Without, it is an adjustment."""
        timed_at = typed_at.isoformat() if typed_at else self.stored["timed_at"]
        return self.replace(
            timing=timing.to_json(), phrase=phrase or None, timed_at=timed_at, timezone=timing.zone
        )

    def with_timing_of(self, other: "Definition") -> "Definition":
        return self.replace(**{key: other.stored.get(key) for key in TIMING_KEYS})

    def keeping_phase_of(self, other: "Definition") -> "Definition":
        """With the other's timing if that says the same, so that its phase and its `times` go on."""
        is_retyped = self.phrase and (self.phrase, self.description) == (other.phrase, other.description)
        is_same = self.timezone == other.timezone and (
            is_retyped or self.stored.get("timing") == other.stored.get("timing")
        )
        return self.with_timing_of(other) if is_same else self

    def has_timing_of(self, other: "Definition") -> bool:
        return all(self.stored.get(key) == other.stored.get(key) for key in ("timing", "timed_at"))

    @cached_property
    def timing(self) -> Timing:
        """Raises TimingError where the stored zone or rule no longer parses."""
        return Timing.from_json(self.stored.get("timing", {}))

    @property
    def readable_timing(self) -> Timing | None:
        """For showing: one broken row must not break a list."""
        try:
            return self.timing
        except TimingError:
            return None

    @property
    def has_slots(self) -> bool:
        """Whether a clock starts its runs."""
        return "timing" in self.stored

    @property
    def phrase(self) -> str:
        """The timing as it was typed, if it was."""
        return str(self.stored.get("phrase", ""))

    @property
    def timed_at(self) -> datetime | None:
        """What "now" meant in the timing."""
        return datetime.fromisoformat(self.stored["timed_at"]) if self.has_slots else None

    @property
    def description(self) -> str:
        if timing := self.readable_timing:
            return timing.description
        return "A timing that can't be read" if self.has_slots else "At no set time"

    def public(self, agent: str | None) -> Json:
        """The fields as every interface shows them, given its agent's name. They can be sent back."""
        timing = self.readable_timing
        return {name: field.shown(getattr(self, name)) for name, field in FIELDS.items()} | {
            "when": timing and timing.as_when(),
            "ends": timing and timing.as_ends(),
            "agent": agent,
            "session": self.session,
        }


FIELDS: dict[str, Field[Any]] = {
    name: field for name, field in vars(Definition).items() if isinstance(field, Field)
}

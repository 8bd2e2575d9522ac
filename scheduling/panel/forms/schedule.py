"""A schedule's form, and its passage to and from the public fields."""

import re
from typing import Any
from zoneinfo import ZoneInfo

from django.http import QueryDict

from scheduling.actions import definition
from scheduling.models import Schedule
from scheduling.models.schedule import DEFAULT_RETRY
from scheduling.timing import Timing
from sessions_app.access import Actor

from . import choices
from .base import Form, Json, Lines, Pick, Text, Ticks

# Public fields that are objects. The form has one field for each part, named "field_part".
PARTS = {
    "retry": ["attempts", "base_seconds", "max_seconds"],
    "expect": ["contains", "lacks"],
    "budget": ["tokens", "usd", "per"],
    "notify": ["on", "channels"],
}
PLAIN = [
    *("prompt", "when", "ends", "timezone", "title", "name", "agent", "session", "model", "workspace"),
    *("inputs", "timeout", "overlap", "max_lateness", "jitter"),
]
THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?")


class ScheduleForm(Form):
    shown_at = {
        **{f"{name}: {part}": f"{name}_{part}" for name, parts in PARTS.items() for part in parts},
        "retry": "retry_base_seconds",
        "budget": "budget_usd",
        "notify": "notify_channels",
    }

    prompt = Lines("Prompt", "", "What should the agent do?", rows=5, required=True, strip=False)
    when = Text("When", "", "weekdays at 9am", required=True)
    agent = Pick("Agent")

    title = Text("Title", "Shown in lists.")
    name = Text("Name", "For addresses and programs. Left empty, it is made from the prompt.")

    ends = Text("Ends", "Such as “8 hours”, “5 times” or “until friday 5pm”.", "never")
    timezone = Text("Time zone")
    overlap = Pick(
        "If the last run is still going", choices=[("skip", "Skip the slot"), ("queue", "Let one wait")]
    )
    max_lateness = Text("Latest start", "A run that would start later than this is missed.", "any time")
    jitter = Text("Jitter", "Shifts every run by the same amount, up to this.", "none")

    session = Pick("Session", "The agent remembers what was said in it.")
    model = Text("Model", "Another of the agent’s models.", "the agent’s own")
    workspace = Text("Folder", "Within a coding agent’s workspace.")
    inputs = Json("Inputs", "JSON that is passed along with the prompt.", '{"region": "eu"}')

    expect_contains = Text("A good reply contains", "Without this text, the run fails.")
    expect_lacks = Text("A good reply lacks", "With this text, the run fails.")
    timeout = Text("Timeout", "For each attempt.", "10m")
    retry_attempts = Text("Attempts", "", str(DEFAULT_RETRY["attempts"]))
    retry_base_seconds = Text(
        "First wait, in seconds", "It doubles each time.", str(DEFAULT_RETRY["base_seconds"])
    )
    retry_max_seconds = Text("Longest wait, in seconds", "", str(DEFAULT_RETRY["max_seconds"]))

    notify_on = Pick("Notify", choices=[("", "As in my settings"), *choices.NOTIFY_ON, ("never", "Never")])
    notify_channels = Ticks("Through")

    budget_tokens = Text("Tokens", "", "no limit")
    budget_usd = Text("Dollars", "", "no limit")
    budget_per = Pick("Each", choices=[("month", "Month"), ("day", "Day")])

    def __init__(
        self, actor: Actor, data: QueryDict | None, initial: dict[str, Any], stored: Schedule | None = None
    ) -> None:
        super().__init__(data, initial={"overlap": "skip", "budget_per": "month", **initial})
        self.stored = stored
        for field in self.fields.values():
            # An edit is compared with what its page showed, so it can't undo one made since.
            field.show_hidden_initial = stored is not None
        self.fields["timezone"].widget.attrs["list"] = "zones"
        agent = initial.get("agent")
        self.offer("agent", [*([] if agent else [("", "Choose…")]), *choices.agent_choices(actor, agent)])
        sessions = choices.session_choices(actor, self["session"].value())
        self.offer("session", [("", "Its own"), ("per_run", "A fresh one each run"), *sessions])
        self.offer("notify_channels", choices.channel_choices(actor, initial.get("notify_channels") or ()))

    def clean(self) -> None:
        on, channels = self.cleaned_data.get("notify_on"), self.cleaned_data.get("notify_channels")
        if on in dict(choices.NOTIFY_ON) and channels == [] and self._changed("notify"):
            self.add_error("notify_channels", "Choose at least one channel.")
        if on == "" and channels:
            self.add_error("notify_on", "Choose when to notify through these channels, or untick them.")

    def to_fields(self) -> dict[str, Any]:
        """For a new schedule, what was filled in; for a stored one, only what was changed."""
        fields = {name: None if self.cleaned_data[name] == "" else self.cleaned_data[name] for name in PLAIN}
        fields |= {name: self._object(name) for name in PARTS}
        if self.stored is None:
            return {name: value for name, value in fields.items() if value is not None}
        changed = {name: value for name, value in fields.items() if self._changed(name) and name != "name"}
        if fields["name"] and self._changed("name"):
            changed["name"] = fields["name"]
        return changed | self.timing_fields()

    def timing_fields(self) -> dict[str, Any]:
        """Also of a form that is half filled in."""
        typed = {name: (self[name].value() or "").strip() or None for name in ("when", "ends", "timezone")}
        if self.stored is None:
            return typed
        changed = {name: value for name, value in typed.items() if self._changed(name)}
        if "when" in changed and "ends" not in changed and typed["ends"]:
            changed["ends"] = definition.of(self.stored)["ends"]
        return changed

    def _changed(self, name: str) -> bool:
        fields = [f"{name}_{part}" for part in PARTS[name]] if name in PARTS else [name]
        return any(field in self.changed_data for field in fields)

    def _object(self, name: str) -> dict[str, Any] | None:
        parts = {part: value for part in PARTS[name] if (value := self.cleaned_data[f"{name}_{part}"])}
        if name == "notify" and parts:
            return {"channels": []} if parts["on"] == "never" else {"channels": [], **parts}
        if name == "budget":
            return {part: _amount(text) for part, text in parts.items()} if parts.keys() - {"per"} else None
        return parts or None


def initial_of(schedule: Schedule) -> dict[str, Any]:
    public = definition.of(schedule)
    initial = {name: public[name] for name in PLAIN if public[name] is not None}
    for name in PARTS:
        initial |= {f"{name}_{part}": value for part, value in (public[name] or {}).items()}
    if schedule.notify and not schedule.notify["channels"]:
        initial["notify_on"] = "never"
    return initial | _timing_in_words(schedule)


def _timing_in_words(schedule: Schedule) -> dict[str, str]:
    timing = schedule.readable_timing
    if timing is None:
        return {"when": "", "ends": ""}
    ends = [f"{timing.times} times"] if timing.times else []
    if timing.ends_at:
        ends.insert(0, f"until {timing.ends_at.astimezone(ZoneInfo(timing.zone)):%Y-%m-%d %H:%M}")
    return {"when": _when_in_words(schedule, timing), "ends": ", ".join(ends)}


def _when_in_words(schedule: Schedule, timing: Timing) -> str:
    # A phrase such as "in 2 hours" would mean another time by now, and an end has its own field.
    if schedule.phrase and schedule.kind != Schedule.Kind.ONCE and not timing.as_ends():
        return schedule.phrase
    if isinstance(when := timing.as_when(), dict) and "cron" in when:
        return str(when["cron"])
    return Timing(timing.rule, timing.zone).description.removesuffix(f" ({timing.zone})")


def _amount(text: str) -> str:
    """Without a dollar sign, or commas that can only be between thousands."""
    text = text.removeprefix("$").strip()
    return text.replace(",", "") if THOUSANDS.fullmatch(text) else text

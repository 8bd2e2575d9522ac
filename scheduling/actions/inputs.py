"""A schedule's fields as they come in, with their limits."""

import math
from datetime import timedelta
from typing import Any

import orjson
from rest_framework import serializers
from rest_framework.serializers import ValidationError

from scheduling.models import Schedule
from scheduling.models.schedule import DEFAULT_RETRY
from scheduling.timing import TimingError, find_zone, format_duration, parse_duration
from sessions_app.inputs import Choice, Input
from sessions_app.text import UNSTORABLE

from .names import Name

MAX_PROMPT = 16_000
MAX_TITLE = 200
MAX_INPUTS_BYTES = 64 * 1024
MAX_INPUTS_DEPTH = 20


class Duration(serializers.CharField):
    """Such as "10m", or a number of seconds. Gives seconds."""

    def __init__(self, longest: timedelta, **kwargs: Any) -> None:
        self.longest = longest
        super().__init__(**kwargs)
        self.validators = []

    def to_internal_value(self, data: Any) -> Any:
        try:
            duration = parse_duration(data)
        except TimingError as error:
            raise ValidationError(str(error)) from error
        if duration > self.longest:
            raise ValidationError(f"Must be at most {format_duration(self.longest)}.")
        return duration.total_seconds()


class Zone(serializers.CharField):
    def to_internal_value(self, data: Any) -> str:
        try:
            return find_zone(super().to_internal_value(data))
        except TimingError as error:
            raise ValidationError(str(error)) from error


class Amount(serializers.FloatField):
    def to_internal_value(self, data: Any) -> float:
        if isinstance(data, bool) or not math.isfinite(amount := super().to_internal_value(data)):
            self.fail("invalid")
        return int(amount) if amount.is_integer() else amount


class Prompt(serializers.CharField):
    """Kept exactly as given."""

    def __init__(self, **kwargs: Any) -> None:
        too_long = {"max_length": f"Must be at most {MAX_PROMPT:,} characters."}
        super().__init__(max_length=MAX_PROMPT, trim_whitespace=False, error_messages=too_long, **kwargs)

    def to_internal_value(self, data: Any) -> str:
        if not isinstance(data, str):
            self.fail("invalid")
        if not data.strip():
            self.fail("blank")
        return data


class RetryInput(Input):
    attempts = serializers.IntegerField(min_value=1, max_value=100, required=False)
    base_seconds = Amount(min_value=0.01, max_value=86_400, required=False)
    max_seconds = Amount(min_value=0.01, max_value=86_400, required=False)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        policy = DEFAULT_RETRY | attrs
        if policy["base_seconds"] > policy["max_seconds"] and {"base_seconds", "max_seconds"} <= attrs.keys():
            raise ValidationError("base_seconds must not be above max_seconds.")
        if "max_seconds" not in attrs:
            policy["max_seconds"] = max(policy["max_seconds"], policy["base_seconds"])
        policy["base_seconds"] = min(policy["base_seconds"], policy["max_seconds"])
        return policy


class ExpectInput(Input):
    contains = serializers.CharField(max_length=1000, required=False)
    lacks = serializers.CharField(max_length=1000, required=False)


class BudgetInput(Input):
    tokens = serializers.IntegerField(min_value=1, max_value=10**12, required=False)
    usd = Amount(min_value=0.000001, max_value=10**9, required=False)
    per = Choice(["day", "month"])

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "tokens" not in attrs and "usd" not in attrs:
            raise ValidationError("Give tokens, usd or both.")
        return attrs


class NotifyInput(Input):
    channels = serializers.ListField(child=serializers.CharField(max_length=100), max_length=20)
    on = Choice(["result", "change", "failure"], default="result")


class WhenInput(Input):
    needs_when = False

    when = serializers.JSONField(required=False, help_text="A phrase, a cron line or an object.")
    interval = serializers.JSONField(required=False, help_text="Another spelling of `when`.")
    timezone = Zone(required=False, allow_null=True)
    ends = serializers.JSONField(
        required=False, allow_null=True, help_text="Any of `after`, `at` and `times`."
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "interval" in attrs and attrs.setdefault("when", attrs["interval"]) != attrs.pop("interval"):
            raise ValidationError({"when": "`interval` is another spelling of `when`: give only one."})
        if self.needs_when and "when" not in attrs:
            raise ValidationError(
                {"when": "Say when, such as 'every 30m', 'daily at 9am' or 'in 20 minutes'."}
            )
        return attrs


class ScheduleEditInput(WhenInput):
    """Any subset of a schedule's fields. Null puts a field back to its default."""

    ignored = frozenset(
        {"id", "session_id", "kind", "description", "interval_seconds", "origin", "status_reason", "version"}
        | {"created_at", "next_run_at", "last_run_at", "run_count", "last_result"}
    )

    name = Name(required=False, help_text="Unique among yours; no '/'.")
    title = serializers.CharField(required=False, allow_blank=True, allow_null=True, help_text="Cut at 200.")
    prompt = Prompt(required=False)
    agent = serializers.CharField(max_length=100, required=False, allow_null=True)
    session = serializers.CharField(
        max_length=100, required=False, allow_null=True, help_text="An id, or per_run."
    )
    model = serializers.CharField(max_length=200, required=False, allow_blank=True, allow_null=True)
    workspace = serializers.CharField(max_length=1000, required=False, allow_blank=True, allow_null=True)
    inputs = serializers.JSONField(required=False, allow_null=True, help_text="Up to 64 KiB, 20 levels deep.")
    retry = RetryInput(required=False, allow_null=True)
    timeout = Duration(timedelta(days=1), required=False, allow_null=True)
    overlap = Choice(Schedule.Overlap.values, required=False, allow_null=True)
    max_lateness = Duration(timedelta(days=366), required=False, allow_null=True)
    jitter = Duration(timedelta(days=1), required=False, allow_null=True)
    expect = ExpectInput(required=False, allow_null=True)
    budget = BudgetInput(required=False, allow_null=True)
    notify = NotifyInput(required=False, allow_null=True)
    status = Choice(Schedule.Status.values, required=False)

    def validate_title(self, title: str | None) -> str:
        return " ".join((title or "").split())[:MAX_TITLE]

    def validate_inputs(self, inputs: Any) -> Any:
        _check_nesting(inputs, MAX_INPUTS_DEPTH)
        try:
            encoded = orjson.dumps(inputs)
        except TypeError as error:
            raise ValidationError(f"Must be plain JSON: {error}.") from error
        if len(encoded) > MAX_INPUTS_BYTES:
            raise ValidationError(f"Must be at most {MAX_INPUTS_BYTES // 1024} KiB as JSON.")
        return orjson.loads(encoded)


class ScheduleInput(ScheduleEditInput):
    """A new schedule needs only a prompt and a time."""

    needs_when = True

    prompt = Prompt()


def _check_nesting(value: Any, depth: int) -> None:
    if isinstance(value, str) and UNSTORABLE.search(value):
        raise ValidationError("Must not hold NUL or half of a surrogate pair.")
    if isinstance(value, dict | list | tuple):
        if depth == 0:
            raise ValidationError(f"Must be nested at most {MAX_INPUTS_DEPTH} levels deep.")
        for nested in [*value, *value.values()] if isinstance(value, dict) else value:
            _check_nesting(nested, depth - 1)

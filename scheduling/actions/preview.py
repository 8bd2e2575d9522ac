"""Show what a timing means, storing nothing."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.utils import timezone
from rest_framework import serializers

from scheduling.definition.serializers import WhenInput, timing_errors
from scheduling.timing import TimingError, parse, parse_instant
from sessions_app.access import Actor
from sessions_app.errors import Invalid
from sessions_app.text import storable


class PreviewInput(WhenInput):
    needs_when = True

    count = serializers.IntegerField(min_value=1, max_value=100, default=5)

    def get_fields(self) -> dict[str, Any]:
        start = serializers.CharField(
            max_length=500, required=False, allow_null=True, help_text="Default: now."
        )
        return {**super().get_fields(), "from": start}


@dataclass(frozen=True)
class Preview:
    description: str
    when: Any
    ends: Any
    timezone: str
    kind: str
    next_runs: list[datetime]
    # Says so when a coming clock change moves a slot.
    note: str | None


def preview(actor: Actor, data: object) -> Preview:
    fields = PreviewInput.read(data)
    zone, now = fields.get("timezone") or actor.user.zone, timezone.now()
    if fields.get("from"):
        try:
            now = parse_instant(fields["from"], zone=zone, now=now)
        except TimingError as error:
            raise Invalid.field("from", storable(str(error))) from error
    with timing_errors():
        timing = parse(fields["when"], zone=zone, now=now, ends=fields.get("ends"))
        return Preview(
            description=timing.description,
            when=timing.as_when(),
            ends=timing.as_ends(),
            timezone=timing.zone,
            kind=timing.kind,
            next_runs=timing.upcoming(now, fields["count"]),
            note=timing.clock_change_note(now, fields["count"]),
        )

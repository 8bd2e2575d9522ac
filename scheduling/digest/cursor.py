"""What a digest covered: its schedules, and their results up to one id."""

import re
from dataclasses import dataclass

from django.db.models import Q

from sessions_app.errors import Invalid

FORM = re.compile(r"c[0-9]{1,18}(?:\.[0-9]{1,18}(?:v[0-9]{1,18})?){0,500}")
# Stands for the schedules that agents deleted.
DELETED = 0


@dataclass(frozen=True)
class Cursor:
    newest: int
    # Schedule id: the last of its events that the digest told of, or 0.
    shown: dict[int, int]

    def __str__(self) -> str:
        return ".".join([f"c{self.newest}", *(f"{pk}v{v}" if v else str(pk) for pk, v in self.shown.items())])

    def part(self, schedule_id: int) -> "Cursor":
        return Cursor(self.newest, {pk: event for pk, event in self.shown.items() if pk == schedule_id})

    @property
    def events(self) -> Q:
        told = [Q(schedule=pk or None, pk__lte=event) for pk, event in self.shown.items() if event]
        return Q(Q(pk__in=[]), *told, _connector=Q.OR)

    @classmethod
    def parse(cls, text: str) -> "Cursor":
        if not FORM.fullmatch(text := text.strip()):
            raise Invalid.field(
                "cursor", "This is not a digest's cursor. Send it exactly as the digest gave it."
            )
        newest, *schedules = text.removeprefix("c").split(".")
        pairs = (schedule.partition("v") for schedule in schedules)
        return cls(int(newest), {int(pk): int(event or 0) for pk, _, event in pairs})

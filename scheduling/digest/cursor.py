"""What a digest covered: its schedules, and their results up to one id."""

import re
from dataclasses import dataclass

from sessions_app.errors import Invalid

FORM = re.compile(r"c[0-9]{1,18}(?:\.[0-9]{1,18}(?:v[0-9]{1,9})?){0,500}")


@dataclass(frozen=True)
class Cursor:
    newest: int
    # Schedule id: the version that the digest announced, or 0.
    shown: dict[int, int]

    def __str__(self) -> str:
        return ".".join([f"c{self.newest}", *(f"{pk}v{v}" if v else str(pk) for pk, v in self.shown.items())])

    @classmethod
    def parse(cls, text: str) -> "Cursor":
        if not FORM.fullmatch(text := text.strip()):
            raise Invalid.field(
                "cursor", "This is not a digest's cursor. Send it exactly as the digest gave it."
            )
        newest, *schedules = text.removeprefix("c").split(".")
        pairs = (schedule.partition("v") for schedule in schedules)
        return cls(int(newest), {int(pk): int(version or 0) for pk, _, version in pairs})

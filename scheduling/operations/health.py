"""Whether schedules can fire right now. One query, so that every page may ask."""

from dataclasses import dataclass

from django.db import Error as DatabaseError

from scheduling.models import Process


@dataclass(frozen=True)
class Health:
    database: bool
    beats: int = 0
    workers: int = 0

    @property
    def problems(self) -> list[str]:
        if not self.database:
            return ["The database can't be reached."]
        needs = [
            (self.beats, "No beat is running, so no schedule falls due."),
            (self.workers, "No worker is running, so no prompt is delivered."),
        ]
        return [problem for alive, problem in needs if not alive]

    @property
    def ok(self) -> bool:
        return not self.problems


def check() -> Health:
    try:
        roles = list(Process.objects.alive().values_list("role", flat=True))
    except DatabaseError:
        return Health(database=False)
    return Health(True, roles.count(Process.Role.BEAT), roles.count(Process.Role.WORKER))

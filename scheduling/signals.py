"""`event` tells users' code what schedules do. Meanwhile's own parts don't listen to it.

Listeners get `type`, `schedule` (its name), `run` (an id, or None) and `detail`, once the change is
committed, in the process that made it.
"""

import logging
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from django.db import transaction
from django.dispatch import Signal

logger = logging.getLogger("scheduling.events")

event = Signal()


class Announcement(NamedTuple):
    type: str
    schedule_id: str
    schedule: str
    run: int | None = None
    detail: str = ""


def emit(announcements: Sequence[Announcement]) -> None:
    if announcements:
        transaction.on_commit(partial(_announce, announcements), robust=True)


def _announce(announcements: Sequence[Announcement]) -> None:
    for kind, schedule_id, schedule, run, detail in announcements:
        # Ids only: a name may be made from the prompt, and an error may quote it.
        logger.info("schedule:%s schedule=%s run=%s", kind, schedule_id, run or "-")
        event.send_robust(None, type=f"schedule:{kind}", schedule=schedule, run=run, detail=detail)

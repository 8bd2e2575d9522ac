"""What surrounds every page, and the stamp that a poll sends to ask whether its page has changed."""

from dataclasses import dataclass
from typing import Any, cast

from django.conf import settings
from django.contrib.messages import get_messages
from django.http import HttpRequest
from django.utils import timezone
from django.utils.functional import SimpleLazyObject

from scheduling import visible
from scheduling.operations import health
from sessions_app.access import Actor
from sessions_app.models import User
from sessions_app.text import fingerprint

MOST_COUNTED = 999
STAMP_HEADER = "Meanwhile-Stamp"
# The navigation's entry for a path's first part, where the two differ.
SECTIONS = {"": "inbox", "results": "inbox", "runs": "schedules", "status": "settings"}


@dataclass(frozen=True)
class Frame:
    # Unread results and schedules that wait for approval, counted no further than the badge shows.
    waiting: int
    problems: list[str]
    is_switched_off: bool

    @property
    def badge(self) -> str:
        return f"{MOST_COUNTED}+" if self.waiting > MOST_COUNTED else str(self.waiting or "")


def frame_for(actor: Actor) -> Frame:
    unread = visible.results(actor).filter(read=False)[: MOST_COUNTED + 1].count()
    pending = visible.schedules(actor).filter(proposal__isnull=False)[: MOST_COUNTED + 1].count()
    return Frame(unread + pending, health.check().problems, not settings.MEANWHILE_SCHEDULES)


def context(request: HttpRequest) -> dict[str, Any]:
    """A context processor. A poll gets no toasts, which leaves them for the page that the person asks for."""
    first = request.path.removeprefix("/").partition("/")[0]
    return {
        "frame": SimpleLazyObject(lambda: frame_for(Actor.person(cast(User, request.user)))),
        "section": SECTIONS.get(first, first),
        "toasts": [] if STAMP_HEADER in request.headers else get_messages(request),
    }


def stamp_of(frame: Frame, *shown: object) -> str:
    """Changes when what is shown does, and each minute, because times are told relative to now."""
    return str(fingerprint(repr([frame, f"{timezone.now():%j %H:%M}", *shown])))


def is_current(request: HttpRequest, stamp: str) -> bool:
    return request.headers.get(STAMP_HEADER) == stamp

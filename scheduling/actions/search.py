"""What `q` means, in every interface: each word occurs somewhere, in any letter case."""

from django.db.models import Q, QuerySet

from scheduling.models import Result, Schedule
from sessions_app.text import storable

MOST_WORDS = 8


def schedules(found: QuerySet[Schedule], text: str) -> QuerySet[Schedule]:
    for word in _words(text):
        found = found.filter(Q(name__icontains=word) | Q(title__icontains=word) | Q(prompt__icontains=word))
    return found


def results(found: QuerySet[Result], text: str) -> QuerySet[Result]:
    for word in _words(text):
        found = found.filter(
            Q(text__icontains=word) | Q(error__icontains=word) | Q(schedule__name__icontains=word)
        )
    return found


def _words(text: str) -> list[str]:
    return storable(text[:200]).split()[:MOST_WORDS]

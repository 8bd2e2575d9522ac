"""Pages by key, newest first, so that the last of a million rows is as quick as the first."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from django.db.models import Model, QuerySet
from django.http import HttpRequest

from sessions_app.access import as_id

Row = TypeVar("Row", bound=Model)

SIZE = 50


@dataclass(frozen=True)
class Page(Generic[Row]):
    rows: list[Row]
    # What `before` is for the next page; 0 on the last.
    older: int
    is_first: bool


def page_of(request: HttpRequest, found: QuerySet[Row], key: str = "pk", size: int = SIZE) -> Page[Row]:
    if before := as_id(request.GET.get("before")):
        found = found.filter(**{f"{key}__lt": before})
    rows = list(found.order_by(f"-{key}")[: size + 1])
    return Page(rows[:size], getattr(rows[size - 1], key) if len(rows) > size else 0, not before)

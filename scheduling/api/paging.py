"""Lists come in pages. `next` continues from the last row, so rows that arrive meanwhile shift nothing."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from django.db.models import Model, Q, QuerySet
from rest_framework import serializers
from rest_framework.utils.urls import replace_query_param

from sessions_app.errors import Invalid
from sessions_app.inputs import Input

from .endpoint import Call
from .shapes import Page

Row = TypeVar("Row", bound=Model)
FEW = 500
MOST_BYTES = 4 * 1024 * 1024
LOADED_AT_ONCE = 50
NOT_A_CURSOR = "Not a cursor of this list. Follow `next` as it was given."


class PageQuery(Input):
    limit = serializers.IntegerField(min_value=1, max_value=500, default=50)
    cursor = serializers.RegexField(
        r"^[0-9]{1,18}(\.[0-9]{1,18})?$",
        required=False,
        error_messages={"invalid": NOT_A_CURSOR},
        help_text="Set by `next`.",
    )


def page(
    call: Call, found: QuerySet[Row], *order: str, count: Callable[[], int] | None = None
) -> tuple[list[Row], Page]:
    """`order` names integer columns that together are unique: newest first, by default.

    `count` is a quicker way to the total than counting the rows.
    """
    order, limit, cursor = order or ("-pk",), call.query["limit"], call.query.get("cursor")
    # Asked for an order, a database walks that order's index, through a million rows if only a few match.
    # Asked for none, it takes the filter's index.
    some = list(found.order_by().values_list("pk", flat=True)[: FEW + 1])
    is_few = len(some) <= FEW
    rest = found.model._default_manager.filter(pk__in=some) if is_few else found
    rest = rest.filter(_after(cursor, order)) if cursor else rest
    columns = [column.lstrip("-") for column in order]
    keys = list(rest.order_by(*order).values_list("pk", *columns)[: limit + 1])

    loaded = list(_load(found, [pk for pk, *_ in keys[:limit]]))
    following = None
    if len(keys) > len(loaded):
        last = ".".join(map(str, keys[len(loaded) - 1][1:]))
        following = replace_query_param(call.request.build_absolute_uri(), "cursor", last)
    paging: Page = {"total": len(some) if is_few else (count or found.count)(), "next": following}
    return [row for row in loaded if row], paging


def _load(found: QuerySet[Row], pks: list[int]) -> Iterator[Row | None]:
    """The rows in order, up to the one that fills the page. None stands for one that has gone meanwhile."""
    room = MOST_BYTES
    for start in range(0, len(pks), LOADED_AT_ONCE):
        batch = pks[start : start + LOADED_AT_ONCE]
        for row in map(found.in_bulk(batch).get, batch):
            yield row
            room -= _size(row) if row else 0
            if room <= 0:
                return


def _size(row: Model) -> int:
    return sum(
        len(str(value).encode()) for value in vars(row).values() if isinstance(value, str | dict | list)
    )


def _after(cursor: str, order: tuple[str, ...]) -> Q:
    values = [int(value) for value in cursor.split(".")]
    if len(values) != len(order):
        raise Invalid.field("cursor", NOT_A_CURSOR)
    lookups = [f"{column[1:]}__lt" if column.startswith("-") else f"{column}__gt" for column in order]
    beyond = Q(*zip(lookups, values, strict=True), _connector=Q.OR)
    # The bound on the first column is what lets an index start at the cursor.
    return Q((f"{lookups[0]}e", values[0])) & beyond if len(order) > 1 else beyond

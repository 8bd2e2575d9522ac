"""Lists come in pages. `next` continues from the last row, so rows that arrive meanwhile shift nothing."""

from typing import Any, TypeVar

from django.db.models import Model, Q, QuerySet
from rest_framework import serializers
from rest_framework.utils.urls import replace_query_param

from sessions_app.errors import Invalid
from sessions_app.inputs import Input

from .endpoint import Call
from .shapes import Page

Row = TypeVar("Row", bound=Model)
NOT_A_CURSOR = "Not a cursor of this list. Follow `next` as it was given."


class PageQuery(Input):
    limit = serializers.IntegerField(min_value=1, max_value=500, default=50)
    cursor = serializers.RegexField(
        r"^[0-9]{1,18}(\.[0-9]{1,18})?$",
        required=False,
        error_messages={"invalid": NOT_A_CURSOR},
        help_text="Set by `next`.",
    )


def page(call: Call, found: QuerySet[Row], *order: str) -> tuple[list[Row], Page]:
    """`order` names integer columns that together are unique. The default is newest first."""
    order, limit, cursor = order or ("-pk",), call.query["limit"], call.query.get("cursor")
    rest = found.filter(_after(cursor, order)) if cursor else found
    rows = list(rest.order_by(*order)[: limit + 1])
    if len(rows) <= limit:
        return rows, {"total": total(found) if cursor else len(rows), "next": None}
    last = ".".join(str(getattr(rows[limit - 1], column.lstrip("-"))) for column in order)
    following = replace_query_param(call.request.build_absolute_uri(), "cursor", last)
    return rows[:limit], {"total": total(found), "next": following}


def total(found: QuerySet[Any]) -> int:
    return found.count()


def _after(cursor: str, order: tuple[str, ...]) -> Q:
    values = [int(value) for value in cursor.split(".")]
    if len(values) != len(order):
        raise Invalid.field("cursor", NOT_A_CURSOR)
    lookups = [f"{column[1:]}__lt" if column.startswith("-") else f"{column}__gt" for column in order]
    beyond = Q(*zip(lookups, values, strict=True), _connector=Q.OR)
    # The bound on the first column is what lets an index start at the cursor.
    return Q((f"{lookups[0]}e", values[0])) & beyond if len(order) > 1 else beyond

"""Lists come in pages. `next` continues from the last row, so rows that arrive meanwhile shift nothing."""

from collections.abc import Callable, Iterator
from typing import Any

from django.db.models import Model, Q, QuerySet
from rest_framework import serializers
from rest_framework.pagination import BasePagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from sessions_app.errors import Invalid
from sessions_app.inputs import Input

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


class Paginator(BasePagination):
    """A view's `ordering` names integer columns that together are unique: newest first, by default.

    A view may define `count`, a quicker way to the total; `size`, the bytes that a row adds to a page; and
    `annotations`, which are worked out only for the page's rows.
    """

    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> list[Any]:
        order, limit = getattr(view, "ordering", ["-pk"]), view.query["limit"]
        # Asked for an order, a database walks that order's index, through a million rows if only a few match.
        # Asked for none, it takes the filter's index.
        some = list(queryset.order_by().values_list("pk", flat=True)[: FEW + 1])
        is_few = len(some) <= FEW
        rest = queryset.model.objects.filter(pk__in=some) if is_few else queryset
        if "cursor" in view.query:
            rest = rest.filter(_after(view.query["cursor"], order))
        columns = [column.lstrip("-") for column in order]
        keys = list(rest.order_by(*order).values_list("pk", *columns)[: limit + 1])
        annotated = queryset.annotate(**getattr(view, "annotations", {}))
        loaded = list(_load(annotated, [pk for pk, *_ in keys[:limit]], getattr(view, "size", size)))

        self.noun = str(queryset.model._meta.verbose_name_plural)
        self.total = len(some) if is_few else getattr(view, "count", QuerySet.count)(queryset)
        self.next = None
        if len(keys) > len(loaded):
            last = ".".join(map(str, keys[len(loaded) - 1][1:]))
            self.next = replace_query_param(request.build_absolute_uri(), "cursor", last)
        return [row for row in loaded if row]

    def get_paginated_response(self, data: Any) -> Response:
        return Response({self.noun: data, "total": self.total, "next": self.next})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        noun = schema["items"]["$ref"].rpartition("/")[2].lower() + "s"
        properties = {noun: schema, "total": {"type": "integer"}, "next": {"type": ["string", "null"]}}
        return {"type": "object", "properties": properties, "required": list(properties)}


def _load(found: QuerySet[Model], pks: list[int], size_of: Callable[[Any], int]) -> Iterator[Model | None]:
    """The rows in order, up to the one that fills the page. None stands for one that has gone meanwhile."""
    room = MOST_BYTES
    for start in range(0, len(pks), LOADED_AT_ONCE):
        batch = pks[start : start + LOADED_AT_ONCE]
        for row in map(found.in_bulk(batch).get, batch):
            yield row
            room -= size_of(row) if row else 0
            if room <= 0:
                return


def size(row: Model) -> int:
    return sum(
        len(str(value).encode()) for value in vars(row).values() if isinstance(value, str | dict | list)
    )


def _after(cursor: str, order: list[str]) -> Q:
    values = [int(value) for value in cursor.split(".")]
    if len(values) != len(order):
        raise Invalid.field("cursor", NOT_A_CURSOR)
    lookups = [f"{column[1:]}__lt" if column.startswith("-") else f"{column}__gt" for column in order]
    beyond = Q(*zip(lookups, values, strict=True), _connector=Q.OR)
    # The bound on the first column is what lets an index start at the cursor.
    return Q((f"{lookups[0]}e", values[0])) & beyond if len(order) > 1 else beyond

"""Filters that never read a large table to find their choices."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from scheduling.models import Channel
from sessions_app.access import as_id
from sessions_app.models import Agent, User
from sessions_app.text import one_line

SMALL_TABLES = {Agent, Channel, User}
MOST_CHOICES = 20


def by(relation: str) -> type[admin.SimpleListFilter]:
    """`?<relation>=<id>`, as other pages link to it. It lists the choices only if they are few."""

    class ByRelation(admin.SimpleListFilter):
        title = parameter_name = relation

        def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
            model = model_admin.opts.get_field(relation).related_model
            rows = model._default_manager.order_by("pk")
            few = list(rows[: MOST_CHOICES + 1]) if model in SMALL_TABLES else []
            choices = {str(row.pk): one_line(str(row), 40) for row in few if len(few) <= MOST_CHOICES}
            if (chosen := self.value()) and chosen not in choices:
                choices[chosen] = one_line(str(rows.filter(pk=as_id(chosen)).first() or "Not found"), 40)
            return sorted(choices.items(), key=lambda choice: choice[1].casefold())

        def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
            return queryset.filter(**{relation: as_id(self.value())}) if self.value() else queryset

    return ByRelation

"""What the pages of every model share: read-only unless they say otherwise, and quick."""

from collections.abc import Sequence
from typing import Any, ClassVar, TypeVar

from django.contrib import admin
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.text import capfirst

from sessions_app.text import UNSTORABLE, storable

from .columns import address
from .listing import Listing
from .site import administrator

Row = TypeVar("Row", bound=Model)

LONGEST_SEARCH = 200


class Pages(admin.ModelAdmin[Row]):
    change_form_template = "admin/row.html"
    list_per_page = 25
    ordering = ["-id"]
    show_facets = admin.ShowFacets.NEVER
    sortable_by = ["id"]

    # Long columns that the list doesn't show.
    unlisted: ClassVar[Sequence[str]] = []
    # The lists that a row's page links to, each with the filter that narrows it to that row.
    related: ClassVar[dict[type[Model], str]] = {}

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Row | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Row | None = None) -> bool:
        return False

    def get_changelist(self, request: HttpRequest, **options: Any) -> type[Listing]:
        return Listing

    def listed(self, rows: QuerySet[Row]) -> QuerySet[Row]:
        """The rows of one page, with all that their cells need."""
        joined = self.list_select_related
        return (rows if isinstance(joined, bool) else rows.select_related(*joined)).defer(*self.unlisted)

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Only the filters on offer. Django allows any column, which would let a digest be spelled out."""
        offered = (getattr(each, "parameter_name", f"{each}__exact") for each in self.list_filter)
        return lookup in offered and not UNSTORABLE.search(value)

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Row], search_term: str
    ) -> tuple[QuerySet[Row], bool]:
        text = storable(search_term[:LONGEST_SEARCH]).strip()
        return self.search(request, queryset, text) if text else queryset, False

    def search(self, request: HttpRequest, rows: QuerySet[Row], text: str) -> QuerySet[Row]:
        return super().get_search_results(request, rows, text)[0]

    def panel_address(self, row: Row) -> str:
        """Where the row's owner sees it in the panel."""
        return ""

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        title = capfirst(self.opts.verbose_name_plural)
        return super().changelist_view(request, {"title": title, **(extra_context or {})})

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **options: Any
    ) -> HttpResponse:
        if row := context["original"]:
            context |= {"title": capfirst(self.opts.verbose_name), "links": self._links(request, row)}
        return super().render_change_form(request, context, *args, **options)

    def _links(self, request: HttpRequest, row: Row) -> dict[Any, str]:
        links = {
            capfirst(model._meta.verbose_name_plural): f"{address(model, 'changelist')}?{name}={row.pk}"
            for model, name in self.related.items()
        }
        if getattr(row, "owner_id", None) == administrator(request).pk and (url := self.panel_address(row)):
            links["Open in the panel"] = url
        return links

"""What the pages of every model share: read-only by default, and quick on large tables."""

from collections.abc import Sequence
from typing import Any, ClassVar, TypeVar

from django.contrib import admin
from django.contrib.admin.views.main import ChangeList
from django.core.paginator import Paginator
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.text import capfirst

from sessions_app.text import UNSTORABLE, storable

from .columns import address, explained
from .site import administrator

Row = TypeVar("Row", bound=Model)

LONGEST_SEARCH = 200
COUNTED = 1000
MOST_COUNTED = 100_000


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
    # The column that says why a row has its status, for `state`.
    explained_by: ClassVar[str]
    # The column in the address of a row's page in the panel, if it has one.
    panel_key: ClassVar[str] = ""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Row | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Row | None = None) -> bool:
        return False

    def get_changelist(self, request: HttpRequest, **options: Any) -> type[ChangeList]:
        return Listing

    def listed(self, rows: QuerySet[Row]) -> QuerySet[Row]:
        """The rows of one page, with all that their cells need."""
        joined = self.list_select_related
        return (rows if isinstance(joined, bool) else rows.select_related(*joined)).defer(*self.unlisted)

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Only `list_filter`. Django allows any column, so a token's hash could be guessed bit by bit."""
        offered = (getattr(each, "parameter_name", f"{each}__exact") for each in self.list_filter)
        return lookup in offered and not UNSTORABLE.search(value)

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Row], search_term: str
    ) -> tuple[QuerySet[Row], bool]:
        text = storable(search_term[:LONGEST_SEARCH]).strip()
        return self.search(request, queryset, text) if text else queryset, False

    def search(self, request: HttpRequest, rows: QuerySet[Row], text: str) -> QuerySet[Row]:
        return super().get_search_results(request, rows, text)[0]

    @admin.display(description="status")
    def state(self, row: Any) -> str | None:
        return explained(row.status, getattr(row, self.explained_by))

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        title = capfirst(self.opts.verbose_name_plural)
        return super().changelist_view(request, {"title": title, **(extra_context or {})})

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **options: Any
    ) -> HttpResponse:
        if row := context["original"]:
            context |= {"title": capfirst(self.opts.verbose_name), "links": self.links(request, row)}
        return super().render_change_form(request, context, *args, **options)

    def links(self, request: HttpRequest, row: Row) -> dict[Any, str]:
        links = {
            capfirst(model._meta.verbose_name_plural): f"{address(model, 'changelist')}?{name}={row.pk}"
            for model, name in self.related.items()
        }
        if self.panel_key and getattr(row, "owner_id", None) == administrator(request).pk:
            key = getattr(row, self.panel_key)
            links["Open in the panel"] = reverse(f"panel:{self.opts.model_name}", args=[key])
        return links


class Listing(ChangeList):
    """Takes the same time however long its table is: it reads ids only up to the next thousand,
    then joins and loads just those of the page."""

    model_admin: Pages[Any]

    def get_results(self, request: HttpRequest) -> None:
        seen = max(self.page_num, 1) * self.list_per_page
        reach = min((seen // COUNTED + 1) * COUNTED, MOST_COUNTED)
        ids = list(self.queryset.values_list("pk", flat=True)[: reach + 1])
        self.paginator = Paginator(ids[:reach], self.list_per_page)
        page = self.paginator.get_page(max(self.page_num, 1))
        rows = self.root_queryset.filter(pk__in=page.object_list).order_by(*self.queryset.query.order_by)

        self.result_list = self.model_admin.listed(rows)
        self.page_num, self.multi_page = page.number, page.has_other_pages()
        self.result_count, self.has_more = self.paginator.count, len(ids) > reach
        self.full_result_count = None
        self.show_full_result_count = self.can_show_all = False
        self.show_admin_actions = bool(ids)

    def get_ordering_field(self, field_name: Any) -> Any:
        """`sortable_by` only hides the other columns' links: Django would still obey `?o=`."""
        return super().get_ordering_field(field_name) if field_name in (self.sortable_by or ()) else None

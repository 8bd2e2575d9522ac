"""A list that takes the same time however long its table is."""

from typing import TYPE_CHECKING, Any

from django.contrib.admin.views.main import ChangeList
from django.core.paginator import Paginator
from django.http import HttpRequest

if TYPE_CHECKING:
    from .pages import Pages

COUNTED = 1000
MOST_COUNTED = 100_000


class Listing(ChangeList):
    """Reads ids only up to the next thousand, then joins and loads just those of the page."""

    model_admin: "Pages[Any]"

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
        """Django leaves out the other columns' links, but would still sort by them when the address asks."""
        return super().get_ordering_field(field_name) if field_name in (self.sortable_by or ()) else None

"""Admin actions. Each changes the chosen rows one by one, as their owners, in the administrator's name."""

from collections.abc import Callable
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.contrib.admin.utils import model_ngettext
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse

from scheduling.panel.pages import cause
from sessions_app.access import Actor, Via, as_id
from sessions_app.errors import Refusal
from sessions_app.models import User
from sessions_app.text import one_line

from .columns import address
from .pages import Pages, Row
from .site import administrator

MOST_ROWS = 500
MOST_REFUSALS = 5

Change = Callable[[Actor, Any], object]
Action = Callable[..., HttpResponse | None]


def action(label: str, done: str, change: Change, warning: str = "") -> Action:
    """An action that makes `change` to each row, then says `done`. With a warning, it asks first."""

    @admin.action(description=label)
    def act(self: "Acting[Any]", request: HttpRequest, rows: QuerySet[Any]) -> HttpResponse | None:
        if warning and (page := self.confirm(request, rows, label, warning)):
            return page
        self.apply(request, rows, done, change)
        return None

    return act


def by_name(verb: Callable[..., object], *args: object) -> Change:
    return lambda actor, row: verb(actor, row.name, *args)


def by_id(verb: Callable[[Actor, int], object]) -> Change:
    return lambda actor, row: verb(actor, row.pk)


def acting_for(request: HttpRequest, owner: User) -> Actor:
    return Actor(owner, Via.ADMIN, is_admin=True, label=administrator(request).username)


class Acting(Pages[Row]):
    """Pages with actions, which are also buttons on a row's page. Only `delete_selected` allows deleting."""

    def owner_of(self, row: Any) -> User | None:
        """Whom an action acts as. For a row that is nobody's, it is the administrator."""
        return getattr(row, "owner", None)

    def buttons(self, row: Row) -> dict[str, bool]:
        """For the row's own page: whether each action suits its state."""
        return dict.fromkeys(map(str, self.actions or ()), True)

    def apply(self, request: HttpRequest, rows: QuerySet[Row], done: str, change: Change) -> None:
        """Each row has its own transaction, so one refusal doesn't stop the others."""
        changed, refusals = [], []
        for row in rows:
            try:
                change(acting_for(request, self.owner_of(row) or administrator(request)), row)
            except Refusal as refusal:
                refusals.append(f"{self._naming([row])}: {cause(refusal)}")
            else:
                self.log_change(request, row, f"{done}.")
                changed.append(row)
        if changed:
            self.message_user(request, f"{done}: {self._naming(changed)}.", messages.SUCCESS)
        if more := len(refusals[MOST_REFUSALS:]):
            refusals[MOST_REFUSALS:] = [f"{more} more could not be changed either."]
        for text in refusals:
            self.message_user(request, text, messages.ERROR)

    def confirm(
        self, request: HttpRequest, rows: QuerySet[Row], verb: str, warning: str, template: str = "confirm"
    ) -> HttpResponse | None:
        """The confirmation page, or None if this request is its answer."""
        if request.POST.get("post"):
            return None
        title = f"{verb} {self._naming(list(rows))}?"
        return self.page(request, template, title=title, rows=rows, verb=verb, warning=warning)

    def page(self, request: HttpRequest, template: str, **context: Any) -> HttpResponse:
        context |= self.admin_site.each_context(request) | {"opts": self.opts}
        return TemplateResponse(request, f"admin/{template}.html", context)

    def response_action(
        self, request: HttpRequest, queryset: QuerySet[Row], *args: Any, **options: Any
    ) -> HttpResponse | None:
        chosen = request.POST.getlist(ACTION_CHECKBOX_NAME)
        if not all(map(as_id, chosen)):
            raise Http404
        if request.POST.get("select_across", "0") == "0":
            queryset = queryset.filter(pk__in=chosen)
        ids = list(queryset.values_list("pk", flat=True)[: MOST_ROWS + 1])
        if not 0 < len(ids) <= MOST_ROWS:
            too_many = f"An action takes at most {MOST_ROWS} rows. Narrow the list with a filter or a search."
            self.message_user(request, too_many if ids else "Those are no longer here.", messages.ERROR)
            return None
        rows = self.get_queryset(request).filter(pk__in=ids)
        response = super().response_action(request, rows, *args, **options)
        if "from_row" in request.POST and not isinstance(response, TemplateResponse) and rows.exists():
            return redirect(address(self.model, "change", ids[0]))
        return response

    def has_delete_permission(self, request: HttpRequest, obj: Row | None = None) -> bool:
        return "delete_selected" in (self.actions or ())

    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        """Uses `delete_selected`, because Django's own page would load and list every dependent row."""
        rows = self.get_queryset(request).filter(pk=as_id(object_id))
        if not (self.has_delete_permission(request) and rows):
            return super().delete_view(request, object_id, extra_context)
        delete: Callable[..., Any] = self.get_actions(request)["delete_selected"][0]
        return delete(self, request, rows) or redirect(address(self.model, "changelist"))

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **options: Any
    ) -> HttpResponse:
        if row := context["original"]:
            labels = dict(self.get_action_choices(request))
            context["buttons"] = {name: labels[name] for name, suits in self.buttons(row).items() if suits}
        return super().render_change_form(request, context | {"show_delete": False}, *args, **options)

    def _naming(self, rows: list[Row]) -> str:
        if len(rows) == 1:
            return f"“{one_line(str(rows[0]), 60)}”"
        return f"{len(rows)} {model_ngettext(self.opts, len(rows))}"

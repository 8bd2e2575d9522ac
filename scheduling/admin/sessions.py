from django.contrib import admin
from django.db.models import QuerySet
from django.db.models.functions import Left
from django.http import HttpRequest

from scheduling.actions.sessions import delete_session
from scheduling.models import Run, Schedule
from sessions_app.models import Message, Session

from . import columns
from .acting import Acting, action, by_id
from .filters import by
from .pages import Pages
from .site import site

SEARCHED_MESSAGES = 10_000


@admin.register(Session, site=site)
class Sessions(Acting[Session]):
    list_display = [
        *("id", columns.excerpt("title"), columns.link("owner"), columns.link("agent")),
        *("external_id", columns.moment("created_at")),
    ]
    list_filter = [by("owner"), by("agent")]
    list_select_related = ["owner", "agent"]
    unlisted = ["briefing"]
    search_fields = ["title", "external_id"]
    search_help_text = "Words of the title, or a coding agent's own id for it."
    actions = ["delete_selected"]
    related = dict.fromkeys([Message, Run, Schedule], "session")
    fields = ["title", "owner", "agent", "external_id", "workspace", "briefing", "created_at"]
    panel_key = "pk"

    delete_selected = action(
        "Delete",
        "Deleted",
        by_id(delete_session),
        "A session's messages and the tokens scoped to it go with it, for good. "
        "Its schedules are cancelled, and their results stay.",
    )


@admin.register(Message, site=site)
class Messages(Pages[Message]):
    list_display = [
        *("id", columns.link("session"), "role", columns.excerpt("opening", "text")),
        columns.moment("created_at", "time"),
    ]
    list_filter = ["role", by("session")]
    list_select_related = ["session"]
    unlisted = ["text", "call", "session__briefing"]
    search_fields = ["text", "key__exact"]
    search_help_text = f"Words or a message id: in the chosen session, else the newest {SEARCHED_MESSAGES:,}."
    fields = ["session", "role", "text", "call", "key", "private", "created_at"]

    def get_ordering(self, request: HttpRequest) -> tuple[str, ...]:
        return ("-turn", "-id") if request.GET.get("session") else ("-id",)

    def listed(self, rows: QuerySet[Message]) -> QuerySet[Message]:
        return super().listed(rows).annotate(opening=Left("text", 400))

    def search(self, request: HttpRequest, rows: QuerySet[Message], text: str) -> QuerySet[Message]:
        if not request.GET.get("session"):
            older = Message.objects.order_by("-pk").values_list("pk", flat=True)[SEARCHED_MESSAGES:]
            rows = rows.filter(pk__gt=older.first() or 0)
        return super().search(request, rows, text)

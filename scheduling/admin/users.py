"""Users are disabled, never deleted. Tokens are revoked, never made."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from scheduling.actions import tokens, users
from scheduling.models import Result, Schedule, Spend
from sessions_app.access import Actor
from sessions_app.errors import Conflict
from sessions_app.models import Session, Token, User

from . import columns
from .acting import Acting, acting_for, action, by_id
from .filters import by
from .site import site

READ_ONLY = ["timezone", "default_agent", "notify", "last_login", "date_joined"]


class UserForm(forms.ModelForm[User]):
    class Meta:
        labels = {"is_superuser": "Administrator", "is_active": "Enabled"}
        help_texts = {
            "is_superuser": "Defines agents and channels, and sees everyone's rows here.",
            "is_active": "Unticking locks them out and pauses their schedules. Nothing is deleted.",
        }

    def clean_username(self) -> str:
        name = User.normalize_username(self.cleaned_data["username"])
        if taken := User.objects.filter(username__iexact=name).exclude(pk=self.instance.pk).first():
            raise forms.ValidationError(f"There is already a user called '{taken}'.")
        return str(name)


@admin.register(User, site=site)
class Users(Acting[User]):
    form = UserForm
    ordering = ["username"]
    sortable_by = ["username"]
    list_display = ["username", "role", "state", "zone", columns.moment("last_login", "last signed in")]
    list_filter = ["is_superuser", "is_active"]
    search_fields = ["username"]
    actions = ["sign_in_link", "disable", "enable"]
    related = {**dict.fromkeys([Schedule, Result, Session, Spend], "owner"), Token: "user"}

    enable = action("Enable", "Enabled", lambda _, row: User.objects.filter(pk=row.pk).update(is_active=True))

    def has_add_permission(self, request: HttpRequest) -> bool:
        return True

    def has_change_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        return True

    def get_fields(self, request: HttpRequest, obj: User | None = None) -> list[Any]:
        return ["username", "is_superuser", *(["is_active", *READ_ONLY] if obj else [])]

    def get_readonly_fields(self, request: HttpRequest, obj: User | None = None) -> list[str]:
        """Nobody locks themselves out, so there is always an administrator."""
        return [*READ_ONLY, "is_superuser", "is_active"] if obj == request.user else READ_ONLY

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        obj.is_staff = obj.is_superuser
        if not change:
            obj.set_unusable_password()
        obj.save(update_fields=[*form.changed_data, "is_staff"] if change else None)
        if "is_active" in form.changed_data and not obj.is_active:
            users.disable(acting_for(request, obj))

    def response_add(self, request: HttpRequest, obj: User, post_url_continue: Any = None) -> HttpResponse:
        return self._links_page(request, [obj])

    def owner_of(self, row: User) -> User:
        return row

    def role(self, row: User) -> str:
        return "Administrator" if row.is_superuser else "User"

    @admin.display(description="status")
    def state(self, row: User) -> str | None:
        return columns.badge("active" if row.is_active else "disabled")

    def buttons(self, row: User) -> dict[str, bool]:
        return {"sign_in_link": row.is_active}

    @admin.action(description="Make a sign-in link")
    def sign_in_link(self, request: HttpRequest, rows: QuerySet[User]) -> HttpResponse | None:
        if disabled := rows.filter(is_active=False).first():
            self.message_user(request, f"“{disabled}” is disabled. Enable them first.", messages.ERROR)
            return None
        for user in rows:
            self.log_change(request, user, "Made a sign-in link.")
        return self._links_page(request, list(rows))

    @admin.action(description="Disable")
    def disable(self, request: HttpRequest, rows: QuerySet[User]) -> HttpResponse | None:
        warning = "They are locked out, and their schedules are paused. Nothing is deleted."
        if page := self.confirm(request, rows, "Disable", warning):
            return page

        def disable_another(actor: Actor, user: User) -> None:
            if user == request.user:
                raise Conflict("You can't lock yourself out. Ask another administrator.")
            users.disable(actor)

        self.apply(request, rows, "Disabled", disable_another)
        return None

    def _links_page(self, request: HttpRequest, invited: list[User]) -> HttpResponse:
        """A page, because a message would keep the link in a cookie."""
        links = {user: users.sign_in_link(user) for user in invited}
        return self.page(request, "sign_in_links", title="Sign-in link", links=links)


@admin.register(Token, site=site)
class Tokens(Acting[Token]):
    list_display = ["prefix", "name", columns.link("user"), "scope", columns.moment("created_at")]
    list_filter = [by("user")]
    list_select_related = ["user", "agent", "session"]
    search_fields = ["name", "prefix", "user__username"]
    search_help_text = "Its name, its prefix or its user."
    actions = ["delete_selected"]
    fields = ["prefix", "name", "user", "scope", "agent", "session", "created_at"]

    delete_selected = action(
        "Revoke", "Revoked", by_id(tokens.revoke), "Whatever uses a revoked token is refused at once."
    )

    def owner_of(self, row: Token) -> User:
        return row.user

    def scope(self, row: Token) -> str:
        only = " and ".join(f"“{part}”" for part in (row.agent, row.session) if part)
        scope = f"Only {only}" if only else "All of its user's"
        scope += ", for an agent" * row.for_agent
        return scope + ", and manages agents" * row.is_admin + ", with approval" * row.require_approval

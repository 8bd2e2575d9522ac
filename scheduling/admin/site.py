"""A site of our own, so that no other app's pages appear: django-celery-beat's could run any task."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import admin
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils import timezone

from sessions_app.models import User

SECTIONS = {
    "scheduling": "Scheduling",
    "sessions_app": "People, agents and sessions",
    "axes": "Signing in",
    "admin": "Audit",
}


class Site(admin.AdminSite):
    site_header = site_title = "Meanwhile admin"
    index_title = "Everything on this server"
    enable_nav_sidebar = False  # The lists need the width; base_site.html has a bar instead.
    empty_value_display = "–"

    def has_permission(self, request: HttpRequest) -> bool:
        return request.user.is_active and request.user.is_superuser

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        """Everyone signs in through the panel, which throttles attempts."""
        if not request.user.is_authenticated:
            return redirect_to_login(request.GET.get("next") or reverse("admin:index"))
        if not self.has_permission(request):
            raise PermissionDenied("Only administrators may use the admin.")
        return redirect("admin:index")

    def admin_view(self, view: Callable[..., Any], cacheable: bool = False) -> Any:
        @wraps(view)
        def in_their_zone(request: HttpRequest, *args: Any, **parts: Any) -> Any:
            with timezone.override(administrator(request).zone):
                response = view(request, *args, **parts)
                return response.render() if isinstance(response, TemplateResponse) else response

        return super().admin_view(in_their_zone, cacheable)

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        apps = {app["app_label"]: app for app in super().get_app_list(request, app_label)}
        return [apps[label] | {"name": name} for label, name in SECTIONS.items() if label in apps]


def administrator(request: HttpRequest) -> User:
    if not isinstance(request.user, User):
        raise PermissionDenied
    return request.user


site = Site()
site.disable_action("delete_selected")

"""What every view of the panel shares: who is asking, and how a refusal is shown."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from sessions_app.access import Actor
from sessions_app.errors import Conflict, Invalid, Refusal, Stale
from sessions_app.models import User

View = Callable[..., HttpResponse]


def page(view: View) -> View:
    """For signed-in people. The view is given their actor, and runs in their time zone."""

    @wraps(view)
    @cache_control(private=True, no_cache=True)
    def signed_in(request: HttpRequest, **parts: Any) -> HttpResponse:
        if not isinstance(request.user, User):
            if "HX-Request" in request.headers:
                return HttpResponseClientRefresh()
            return redirect_to_login(request.get_full_path() if request.method == "GET" else "/")
        with timezone.override(request.user.zone):
            try:
                return view(request, Actor.person(request.user), **parts)
            except Refusal as refusal:
                context = {"detail": refusal.detail, "status": refusal.status}
                return render(request, "panel/refused.html", context, status=refusal.status)

    return signed_in


def action(view: View) -> View:
    """A button. When it can't be done, the person is told why on the page that they came from."""

    @wraps(view)
    def pressed(request: HttpRequest, actor: Actor, **parts: Any) -> HttpResponse:
        try:
            return view(request, actor, **parts)
        except (Invalid, Conflict, Stale) as refusal:
            messages.error(request, cause(refusal))
            return _redirect(request, request.headers.get("Referer", ""))

    return page(require_POST(pressed))


def done(request: HttpRequest, message: str = "", *, to: str = "", tags: str = "") -> HttpResponse:
    """Show the message, and redirect: to `to`, else to the form's `next`, else back."""
    if message:
        messages.success(request, message, extra_tags=tags)
    return _redirect(request, to or request.POST.get("next") or request.headers.get("Referer", ""))


def cause(refusal: Refusal) -> str:
    """Without the field names that programs are given."""
    return " ".join(text for texts in refusal.fields.values() for text in texts) or refusal.detail


def address(name: str, /, *parts: object, **query: object) -> str:
    """The URL of a page of the panel, with those of the parameters that have a value."""
    return reverse(f"panel:{name}", args=parts, query={key: value for key, value in query.items() if value})


def _redirect(request: HttpRequest, url: str) -> HttpResponse:
    is_ours = url.startswith(("/", "http")) and url_has_allowed_host_and_scheme(url, request.get_host())
    return HttpResponseRedirect(url if is_ours else address("home"))

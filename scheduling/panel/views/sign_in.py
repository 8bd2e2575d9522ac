"""Coming in: by password, or by a one-time link."""

from contextlib import suppress
from typing import Any

from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.backends import BaseBackend
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from sesame.backends import ModelBackend

from scheduling.panel.forms.base import posted
from scheduling.panel.forms.sign_in import NewPasswordForm, SignInForm
from scheduling.timing import TimingError, find_zone
from sessions_app import access
from sessions_app.access import Actor
from sessions_app.models import User


class SignIn(LoginView):
    form_class = SignInForm
    template_name = "panel/entry/sign_in.html"
    redirect_authenticated_user = True

    def form_invalid(self, form: Any) -> HttpResponse:
        # Taking the flag away keeps django-axes from putting its bare page in place of this one.
        if vars(self.request).pop("axes_locked_out", False):
            minutes = int(settings.AXES_COOLOFF_TIME.total_seconds() // 60)
            return self.render_to_response(self.get_context_data(form=form, minutes=minutes), status=429)
        return super().form_invalid(form)


@never_cache
@sensitive_post_parameters()
def link(request: HttpRequest) -> HttpResponse:
    """Looking at the link doesn't use it up, so a preview or a prefetch can't. Signing in does."""
    # Asked directly, so that reopening a used link doesn't count as a wrong password.
    backend: BaseBackend = ModelBackend()
    user = backend.authenticate(request, sesame=request.GET.get("sesame", ""))
    if user is None:
        if request.user.is_authenticated:
            return redirect("panel:home")
        return render(request, "panel/entry/link_used.html", status=403)

    has_password = bool(user.password) and user.has_usable_password()
    form = NewPasswordForm(user, posted(request))
    if has_password and "keep" in request.POST:
        return _come_in(request, user)
    if form.is_valid():
        form.save()
        return _come_in(request, user)
    return render(request, "panel/entry/link.html", {"form": form, "has_password": has_password})


def _come_in(request: HttpRequest, user: User) -> HttpResponse:
    login(request, user, "django.contrib.auth.backends.ModelBackend")
    if not user.timezone:
        with suppress(TimingError):
            user.timezone = find_zone(request.POST.get("timezone"))
            user.save(update_fields=["timezone"])
    needs_agent = user.is_superuser and access.default_agent(Actor.person(user)) is None
    return redirect("panel:welcome" if needs_agent else "panel:home")

"""A person's own settings, their tokens, and what they spend."""

from django.conf import settings
from django.contrib.auth import update_session_auth_hash
from django.db.models import Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from scheduling import spend_report
from scheduling.actions import account, tokens
from scheduling.mcp.clients import snippets
from scheduling.models import Spend
from scheduling.panel.forms.base import posted
from scheduling.panel.forms.settings import AccountForm, TokenForm
from scheduling.panel.forms.sign_in import ChangePasswordForm
from scheduling.panel.pages import action, address, done, page
from scheduling.panel.paging import page_of
from scheduling.timing import zone_names
from sessions_app.access import Actor

TOP_SPENDERS = 20


@page
@sensitive_post_parameters()
def preferences(request: HttpRequest, actor: Actor) -> HttpResponse:
    is_password = "password" in request.POST
    form = AccountForm(actor, None if is_password else posted(request))
    password = ChangePasswordForm(actor.user, request.POST if is_password else None)
    if form.is_valid():
        with form.showing_refusals():
            account.update(actor, form.to_fields())
            return done(request, "Saved.", to=address("account"))
    if password.is_valid():
        password.save()
        update_session_auth_hash(request, actor.user)
        return done(request, "Changed your password. Other browsers are signed out.", to=address("account"))
    context = {"form": form, "password": password, "zones": zone_names()}
    return render(request, "panel/settings/account.html", context)


@page
@never_cache
def manage_tokens(request: HttpRequest, actor: Actor) -> HttpResponse:
    form, made, secret = TokenForm(actor, posted(request)), None, ""
    if form.is_valid():
        with form.showing_refusals():
            made, secret = tokens.create(actor, form.to_fields())
    context = {
        "form": form,
        "made": made,
        "secret": secret,
        "snippets": snippets(settings.MEANWHILE_URL, secret) if made and made.for_agent else [],
        "page": page_of(request, tokens.visible(actor)),
    }
    return render(request, "panel/settings/tokens.html", context)


@action
def revoke_token(request: HttpRequest, actor: Actor, pk: str) -> HttpResponse:
    tokens.revoke(actor, pk)
    return done(request, "Revoked the token.", to=address("tokens"))


@page
def spend(request: HttpRequest, actor: Actor) -> HttpResponse:
    month = Spend.objects.filter(owner=actor.user, day__gte=timezone.localdate().replace(day=1))
    rows = month.values("schedule__name", "schedule__title").annotate(
        all_calls=Sum("calls"), unpriced=Sum("unpriced_calls"), all_tokens=Sum("tokens"), all_usd=Sum("usd")
    )
    context = {
        "spend": spend_report.for_user(actor.user),
        "rows": rows.order_by("-all_usd", "-all_tokens")[:TOP_SPENDERS],
    }
    return render(request, "panel/settings/spend.html", context)

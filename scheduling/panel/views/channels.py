"""Where notifications go."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from scheduling import policy, visible
from scheduling.actions import channels
from scheduling.panel.forms.base import posted
from scheduling.panel.forms.choices import MOST
from scheduling.panel.forms.settings import ChannelForm
from scheduling.panel.pages import action, address, cause, done, page
from sessions_app.access import Actor
from sessions_app.errors import Invalid


@page
@never_cache
@sensitive_post_parameters()
def browse(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = ChannelForm(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            channel = channels.create(actor, form.to_fields())
            return done(request, f"Added {channel}.", to=address("channels"))
    rows = [(each, policy.manages(actor, each)) for each in visible.channels(actor).order_by("name")[:MOST]]
    return render(request, "panel/settings/channels.html", {"form": form, "rows": rows})


@page
@never_cache
@sensitive_post_parameters()
def edit(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    channel = channels.find_managed(actor, name)
    form = ChannelForm(posted(request), initial={"name": channel.name, "shared": channel.shared})
    form.fields["url"].help_text = "Left empty, the stored one is kept."
    if form.is_valid():
        with form.showing_refusals():
            saved = channels.update(actor, name, form.to_fields())
            return done(request, f"Saved {saved}.", to=address("channels"))
    return render(request, "panel/settings/channel.html", {"form": form, "channel": channel})


@page
@require_POST
def test(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    try:
        channels.test(actor, name)
    except Invalid as refusal:
        return render(request, "panel/settings/outcome.html", {"fault": cause(refusal)})
    return render(request, "panel/settings/outcome.html", {"news": "A test message was sent."})


@action
def delete(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    channels.delete(actor, name)
    return done(request, f"Deleted {name}.", to=address("channels"))

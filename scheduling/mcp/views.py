"""MCP over streamable HTTP: stateless, so any web process can answer any request."""

from asgiref.sync import async_to_sync
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed, JsonResponse
from django.views.decorators.csrf import csrf_exempt

from sessions_app.access import Actor, Via
from sessions_app.models import Token

MAKE_ONE = "`meanwhile token create --for-agent` makes one for an agent."
NO_TOKEN = f"Send a valid token as 'Authorization: Bearer TOKEN'. {MAKE_ONE}"
NOT_AN_AGENTS = f"This token is a person's, with which an agent could approve its own schedules. {MAKE_ONE}"


@csrf_exempt  # A cookie is no credential here.
def endpoint(request: HttpRequest) -> HttpResponse:
    token = Token.objects.presented_in(request)
    if token is None:
        challenge = {"WWW-Authenticate": "Bearer"}
        return JsonResponse({"detail": NO_TOKEN, "fields": {}}, status=401, headers=challenge)
    if not token.for_agent:
        return JsonResponse({"detail": NOT_AN_AGENTS, "fields": {}}, status=403)
    if request.method != "POST":
        return HttpResponseNotAllowed(["POST"])

    from .exchange import exchange  # The SDK takes 0.6 s and 60 MB.

    return async_to_sync(exchange)(request, Actor.bearer(token, Via.MCP))

"""MCP over streamable HTTP: stateless, so any web process can answer any request."""

from asgiref.sync import async_to_sync
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed, JsonResponse
from django.views.decorators.csrf import csrf_exempt

from sessions_app.access import Actor, Via
from sessions_app.errors import DATABASE_AWAY
from sessions_app.models import Token

MAKE_ONE = "`meanwhile token create --for-agent` makes one for an agent."
NO_TOKEN = f"Send a valid token as 'Authorization: Bearer TOKEN'. {MAKE_ONE}"
NOT_AN_AGENTS = (
    f"This token is a person's, with which an agent could approve its own schedules, so revoke it. {MAKE_ONE}"
)


@csrf_exempt  # Only tokens are accepted, never cookies.
def endpoint(request: HttpRequest) -> HttpResponse:
    try:
        token = Token.objects.presented_in(request)
    except (InterfaceError, OperationalError):
        return JsonResponse({"detail": DATABASE_AWAY, "fields": {}}, status=503)
    if token is None:
        challenge = {"WWW-Authenticate": "Bearer"}
        return JsonResponse({"detail": NO_TOKEN, "fields": {}}, status=401, headers=challenge)
    if not token.for_agent:
        return JsonResponse({"detail": NOT_AN_AGENTS, "fields": {}}, status=403)
    if request.method != "POST":
        return HttpResponseNotAllowed(["POST"])

    from .exchange import exchange  # Imported late: the SDK takes 0.6 s and 60 MB to load.

    return async_to_sync(exchange)(request, Actor.bearer(token, Via.MCP))

"""Every failure in one shape: {"detail": a sentence, "fields": {name: [messages]}}."""

from typing import Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig, SuspiciousOperation
from django.http import HttpRequest, JsonResponse, UnreadablePostError
from django.http.multipartparser import MultiPartParserError
from django.views.decorators.csrf import csrf_exempt
from rest_framework.exceptions import APIException, NotAuthenticated
from rest_framework.response import Response

from scheduling.failures import as_refusal
from sessions_app.errors import Refusal
from sessions_app.text import storable

HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "5"}}


def respond(error: Exception, context: Any = None) -> Response:
    status, detail = _meaning(error)
    fields = error.fields if isinstance(error, Refusal) else {}
    return Response({"detail": storable(detail), "fields": fields}, status, headers=HEADERS.get(status))


@csrf_exempt
def unknown_path(request: HttpRequest) -> JsonResponse:
    detail = "There is nothing at this address. The calls are listed at /api/docs."
    return JsonResponse({"detail": detail, "fields": {}}, status=404)


def _meaning(error: Exception) -> tuple[int, str]:
    match error:
        case NotAuthenticated():
            return 401, "Send `Authorization: Bearer TOKEN`. `meanwhile token create` makes a token."
        case APIException():
            return error.status_code, str(error.detail)
        case RequestDataTooBig():
            return 413, f"A request's body may have at most {settings.DATA_UPLOAD_MAX_MEMORY_SIZE:,} bytes."
        case SuspiciousOperation() | MultiPartParserError() | UnreadablePostError():
            return 400, f"The request can't be read: {error}"
    refusal = as_refusal(error)
    return refusal.status, refusal.detail

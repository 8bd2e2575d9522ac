"""Every failure in one shape: {"detail": a sentence, "fields": {name: [messages]}}."""

import logging
from typing import Any

from django import db
from django.conf import settings
from django.core.exceptions import ObjectDoesNotExist, RequestDataTooBig, SuspiciousOperation
from django.http import HttpRequest, JsonResponse, UnreadablePostError
from django.http.multipartparser import MultiPartParserError
from django.views.decorators.csrf import csrf_exempt
from rest_framework.exceptions import APIException, NotAuthenticated
from rest_framework.response import Response

from sessions_app.errors import DATABASE_AWAY, Refusal
from sessions_app.text import storable

logger = logging.getLogger(__name__)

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
        case Refusal():
            return error.status, error.detail
        case NotAuthenticated():
            return 401, "Send `Authorization: Bearer TOKEN`. `meanwhile token create` makes a token."
        case APIException():
            return error.status_code, str(error.detail)
        case RequestDataTooBig():
            return 413, f"A request's body may have at most {settings.DATA_UPLOAD_MAX_MEMORY_SIZE:,} bytes."
        case SuspiciousOperation() | MultiPartParserError() | UnreadablePostError():
            return 400, f"The request can't be read: {error}"
        case db.IntegrityError() | ObjectDoesNotExist():
            return 409, "Another request changed the same thing at the same moment. Look again, and retry."
        case db.Error() if not isinstance(error, db.ProgrammingError | db.DataError):
            logger.error("The database failed a request: %s", error)
            return 503, DATABASE_AWAY
    logger.error("A request met an unexpected error.", exc_info=error)
    return 500, "Meanwhile has a fault. The server's log has the details."

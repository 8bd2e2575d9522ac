from django.db import Error as DatabaseError
from django.http import HttpRequest, HttpResponse
from django.urls import re_path
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe

from sessions_app.access import Actor, Via
from sessions_app.models import Token

PLAIN = "text/plain; charset=utf-8"
PROMETHEUS = "text/plain; version=0.0.4; charset=utf-8"
ADVICE = "Send an administrator's bearer token, made with `meanwhile token create --admin`.\n"


@csrf_exempt
@require_safe
@never_cache
def scrape(request: HttpRequest) -> HttpResponse:
    from . import metrics

    try:
        token = Token.objects.presented_in(request)
        if token is None:
            return HttpResponse(ADVICE, PLAIN, status=401, headers={"WWW-Authenticate": "Bearer"})
        if not Actor.bearer(token, Via.REST).is_admin:
            return HttpResponse(ADVICE, PLAIN, status=403)
        return HttpResponse(metrics.render(), PROMETHEUS)
    except DatabaseError:
        return HttpResponse("The database can't be reached.\n", PLAIN, status=503)


urlpatterns = [re_path(r"^metrics/?$", scrape, name="metrics")]

"""The API's description of itself, which needs no token."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.csrf import csrf_exempt

from .errors import wrong_method

SAFE = ["GET", "HEAD"]


@csrf_exempt
def schema(request: HttpRequest) -> JsonResponse:
    from .openapi import document

    return JsonResponse(document()) if request.method in SAFE else wrong_method(SAFE)


@csrf_exempt
def docs(request: HttpRequest) -> HttpResponse:
    return render(request, "api/docs.html") if request.method in SAFE else wrong_method(SAFE)

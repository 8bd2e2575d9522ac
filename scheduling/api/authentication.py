"""Who a request comes from. Both ways leave an Actor in `request.auth`."""

from typing import cast

from rest_framework.authentication import BaseAuthentication, SessionAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from sessions_app.access import Actor, Via
from sessions_app.models import Token, User


class Bearer(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, Actor] | None:
        if token := Token.objects.presented_in(request):
            return token.user, Actor.bearer(token, Via.REST)
        if request.META.get("HTTP_AUTHORIZATION", "").strip().lower().startswith("bearer"):
            raise AuthenticationFailed("This token is unknown or revoked, or its user is disabled.")
        return None

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class Browser(SessionAuthentication):
    """Signed in to the panel. A change needs the CSRF token too."""

    def authenticate(self, request: Request) -> tuple[User, Actor] | None:
        signed_in = super().authenticate(request)
        return (signed_in[0], Actor.person(signed_in[0], Via.PANEL)) if signed_in else None

    def enforce_csrf(self, request: Request) -> None:
        """On Django's own request, whose body is kept while the check looks for a form in it."""
        _ = request._request.body
        super().enforce_csrf(cast(Request, request._request))

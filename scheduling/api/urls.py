from typing import Any

from django.urls import re_path
from rest_framework.routers import SimpleRouter

from . import (
    account,
    agents,
    channels,
    digest,
    errors,
    health,
    history,
    manual,
    results,
    runs,
    schedules,
    sessions,
    spend,
)

SCHEDULE = "api/schedules/(?P<name>[^/]+)"


class Router(SimpleRouter):
    """Tolerates a trailing slash, and names its routes `schedules`, `schedule` and `schedule-run`."""

    routes = [
        route._replace(
            url=route.url.replace("{trailing_slash}", "/?"),
            name=route.name.replace("-list", "s").removesuffix("-detail"),
        )
        for route in SimpleRouter.routes
    ]


router = Router()
router.register("api/schedules", schedules.ScheduleViewSet, "schedule")
router.register(f"{SCHEDULE}/results", results.ScheduleResultViewSet, "schedule-result")
router.register(f"{SCHEDULE}/runs", runs.ScheduleRunViewSet, "schedule-run")
router.register(f"{SCHEDULE}/revisions", history.RevisionViewSet, "schedule-revision")
router.register(f"{SCHEDULE}/events", history.EventViewSet, "schedule-event")
router.register(f"{SCHEDULE}/notifications", history.NotificationViewSet, "schedule-notification")
router.register("api/runs", runs.RunViewSet, "run")
router.register("api/results", results.ResultViewSet, "result")
router.register("api/sessions", sessions.SessionViewSet, "session")
router.register("api/sessions/(?P<id>[^/]+)/messages", sessions.MessageViewSet, "message")
router.register("api/agents", agents.AgentViewSet, "agent")
router.register("api/channels", channels.ChannelViewSet, "channel")
router.register("api/tokens", account.TokenViewSet, "token")

READ: dict[str, Any] = {"get": "retrieve"}

app_name = "api"
urlpatterns = [
    *router.urls,
    re_path(r"^api/preview/?$", schedules.TimingViewSet.as_view({"post": "preview"}), name="preview"),
    re_path(r"^api/digest/?$", digest.DigestViewSet.as_view(READ), name="digest"),
    re_path(r"^api/digest/read/?$", digest.DigestViewSet.as_view({"post": "mark_read"}), name="digest-read"),
    re_path(r"^api/spend/?$", spend.SpendViewSet.as_view(READ), name="spend"),
    re_path(rf"^{SCHEDULE}/spend/?$", spend.ScheduleSpendViewSet.as_view(READ), name="schedule-spend"),
    re_path(r"^api/me/?$", account.AccountViewSet.as_view(READ | {"patch": "partial_update"}), name="me"),
    re_path(r"^healthz/?$", health.HealthViewSet.as_view(READ), name="health"),
    re_path(r"^api/schema/?$", manual.SchemaView.as_view(), name="schema"),
    re_path(r"^api/docs/?$", manual.DocsView.as_view(), name="docs"),
    re_path(r"^api(?:/|$)", errors.unknown_path, name="unknown"),
]

from typing import Any

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.http import quote_etag
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from scheduling import visible
from scheduling.actions import preview, runs, search
from scheduling.actions.schedules import create, edit, lifecycle, proposals
from scheduling.definition.serializers import ScheduleEditInput, ScheduleInput
from scheduling.models import Schedule
from scheduling.timing import TimingError, parse_instant
from sessions_app.access import LARGEST_ID
from sessions_app.errors import Invalid
from sessions_app.inputs import Choice, Input

from .base import ActorViewSet
from .headers import conditional, idempotent, if_match
from .paging import PageQuery, size
from .runs import RunSerializer
from .schedule_serializers import PreviewSerializer, ScheduleSerializer, SchedulesSerializer

FILTERS = {"status": "status", "kind": "kind", "session": "session", "agent": "agent__name__iexact"}
DUE_FILTERS = {"due_after": "next_run_at__gte", "due_before": "next_run_at__lte"}


class ScheduleQuery(PageQuery):
    status = Choice(Schedule.Status.values, required=False)
    proposal = serializers.BooleanField(required=False, help_text="Whether one waits for approval.")
    kind = Choice(Schedule.Kind.values, required=False)
    session = serializers.IntegerField(min_value=1, max_value=LARGEST_ID, required=False)
    agent = serializers.CharField(max_length=100, required=False)
    q = serializers.CharField(max_length=200, required=False, help_text="Words in the name, title or prompt.")
    due_after = serializers.CharField(max_length=200, required=False, help_text="Next due then or later.")
    due_before = serializers.CharField(max_length=200, required=False, help_text="Next due then or sooner.")


class RollbackInput(Input):
    version = serializers.IntegerField(min_value=1)


class ApprovalInput(Input):
    version = serializers.IntegerField(
        min_value=1, required=False, allow_null=True, help_text="Only if this is the proposal's version."
    )


class ScheduleViewSet(ActorViewSet):
    """Your schedules, newest first."""

    serializer_class = ScheduleSerializer
    lookup_field = "name"
    list_query = ScheduleQuery
    bodies = {
        "create": ScheduleInput,
        "update": ScheduleEditInput,
        "partial_update": ScheduleEditInput,
        "approve": ApprovalInput,
        "reject": ApprovalInput,
        "rollback": RollbackInput,
    }

    def get_queryset(self) -> QuerySet[Schedule]:
        found = visible.schedules(self.actor).select_related("agent", "revision", "proposal")
        found = found.filter(**{FILTERS[name]: self.query[name] for name in self.query.keys() & FILTERS})
        if "proposal" in self.query:
            found = found.filter(proposal__isnull=not self.query["proposal"])
        for name in sorted(self.query.keys() & DUE_FILTERS):
            try:
                instant = parse_instant(self.query[name], zone=self.actor.user.zone, now=timezone.now())
            except TimingError as error:
                raise Invalid.field(name, str(error)) from error
            found = found.filter(status=Schedule.Status.ACTIVE, **{DUE_FILTERS[name]: instant})
        return search.schedules(found, self.query.get("q", ""))

    def size(self, schedule: Schedule) -> int:
        return size(schedule.revision) + (size(schedule.proposal) if schedule.proposal else 0)

    def present(self, instance: Any, status: int = 200) -> Response:
        last_results = {} if status == 201 else visible.last_results(self.actor, [instance])
        serializer = ScheduleSerializer(instance, context={"actor": self.actor, "last_results": last_results})
        return Response(serializer.data, status, headers={"ETag": quote_etag(instance.etag)})

    @extend_schema(responses=SchedulesSerializer)
    def list(self, request: Request) -> Response:
        now, page = timezone.now(), self.paginate_queryset(self.get_queryset()) or []
        context = {"actor": self.actor, "last_results": visible.last_results(self.actor, [*page])}
        response = self.get_paginated_response(ScheduleSerializer(page, many=True, context=context).data)
        response.data["now"] = now
        return response

    @extend_schema(responses={201: ScheduleSerializer, 200: ScheduleSerializer})
    @idempotent
    def create(self, request: Request) -> Response:
        """The name and definition of a live schedule again give 200 with that schedule."""
        schedule, is_new = create.create(self.actor, self.body)
        return self.present(schedule, 201 if is_new else 200)

    def retrieve(self, request: Request, name: str) -> Response:
        return self.present(visible.find_schedule(self.actor, name))

    @conditional
    def partial_update(self, request: Request, name: str) -> Response:
        """Change any fields, or set `status` to pause, resume or cancel. What was read can be sent back."""
        return self.present(edit.update(self.actor, name, self.body, if_match=if_match(request)))

    update = partial_update

    @conditional
    def destroy(self, request: Request, name: str) -> Response:
        """Also deletes the schedule's runs and results."""
        lifecycle.delete(self.actor, name, if_match=if_match(request))
        return Response(status=204)

    @conditional
    @idempotent
    @action(["post"], detail=True)
    def approve(self, request: Request, name: str) -> Response:
        """Put an agent's proposal into effect."""
        version = ApprovalInput.read(self.body).get("version")
        return self.present(proposals.approve(self.actor, name, version, if_match=if_match(request)))

    @conditional
    @idempotent
    @action(["post"], detail=True)
    def reject(self, request: Request, name: str) -> Response:
        """Turn down an agent's proposal. The schedule goes on as it was; a new one is cancelled."""
        version = ApprovalInput.read(self.body).get("version")
        return self.present(proposals.reject(self.actor, name, version, if_match=if_match(request)))

    @conditional
    @idempotent
    @action(["post"], detail=True)
    def rollback(self, request: Request, name: str) -> Response:
        """Make a new revision with an earlier one's definition. An unchanged timing keeps its phase."""
        version = RollbackInput.read(self.body)["version"]
        return self.present(edit.rollback(self.actor, name, version, if_match=if_match(request)))

    @extend_schema("run_schedule_now", responses={202: RunSerializer}, tags=["runs"])
    @conditional
    @idempotent
    @action(["post"], detail=True)
    def run(self, request: Request, name: str) -> Response:
        """Run a schedule once more, now. Its cadence doesn't change."""
        return Response(RunSerializer(runs.run_now(self.actor, name, if_match=if_match(request))).data, 202)


class TimingViewSet(ActorViewSet):
    serializer_class = PreviewSerializer
    bodies = {"preview": preview.PreviewInput}

    def preview(self, request: Request) -> Response:
        """Show what a timing means. Nothing is stored."""
        return self.present(preview.preview(self.actor, self.body))

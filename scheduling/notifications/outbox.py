"""Decide which results are worth a notification, and queue those in the results' own transaction."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from django.db.models import OuterRef, QuerySet, Subquery

from scheduling.models import Channel, Event, Notification, Result, Run, Schedule, bulk
from sessions_app.agents.protocol import NO_REPLY

from . import wording
from .wording import Subject

logger = logging.getLogger(__name__)

Kind = Notification.Kind


@dataclass
class Story:
    """What a schedule's owner knows so far."""

    schedule: Schedule
    last_succeeded: bool
    last_fingerprint: int | None
    # The run whose failure they were last told of, unless a recovery followed.
    told_failure: int | None
    halted_at: datetime | None
    # The fingerprint and time of recent results that said its budget was spent.
    budget_notices: list[tuple[int, datetime]] = field(default_factory=list)

    def subject_of(self, result: Result, number: int, on: str) -> Subject | None:
        # A missed row that grows takes its earlier result back, so that only its number shows it was told.
        failing = self.told_failure is not None and (not self.last_succeeded or self.told_failure == number)
        if result.success:
            if failing:
                return Subject.RECOVERED
            wanted = on == "result" or (on == "change" and result.fingerprint != self.last_fingerprint)
            return Subject.RESULT if wanted and result.text != NO_REPLY else None
        if result.status == Run.Status.SKIPPED:
            return None if self._knows_budget_is_spent(result) else Subject.OUT_OF_BUDGET
        if self.halted_at and self.halted_at >= result.timestamp:
            return Subject.PAUSED
        if failing:
            return None
        return Subject.MISSED if result.status == Run.Status.MISSED else Subject.FAILED

    def note(self, result: Result, number: int, subject: Subject | None) -> None:
        if subject == Subject.PAUSED:
            self.halted_at = None
        if subject in {Subject.FAILED, Subject.MISSED, Subject.PAUSED}:
            self.told_failure = number
        # A spent budget neither starts a run of failures nor ends one.
        elif result.success or (self.last_succeeded and subject):
            self.told_failure = None
        self.last_succeeded, self.last_fingerprint = result.success, result.fingerprint

    def _knows_budget_is_spent(self, result: Result) -> bool:
        zone = ZoneInfo(self.schedule.definition.timezone)
        period = "%Y-%m-%d" if (self.schedule.definition.budget or {}).get("per") == "day" else "%Y-%m"
        told = {(mark, at.astimezone(zone).strftime(period)) for mark, at in self.budget_notices}
        return (result.fingerprint, result.timestamp.astimezone(zone).strftime(period)) in told


def enqueue(results: Sequence[Result], wishes: Mapping[int, Any]) -> None:
    """Call before the results are inserted. `wishes` has the `notify` that holds for each schedule.

    A result that can't be told loses only its notification: raising would also undo the result, and then the
    one in which the engine reports that.
    """
    results = [result for result in results if not _is_silent(wishes[result.schedule_id])]
    if not results:
        return
    channels = {channel.name.lower(): channel for channel in Channel.objects.defer("sealed")}
    numbers = dict(Run.objects.filter(pk__in=[r.run_id for r in results]).values_list("pk", "number"))
    stories = _stories(results)

    rows = []
    for result in results:
        story, wish = stories[result.schedule_id], wishes[result.schedule_id]
        try:
            rows += _tell(result, numbers[result.run_id], story, wish, channels)
        except Exception as error:
            # The class alone: a message can quote the reply.
            logger.error("notification:dropped run=%s cause=%s", result.run_id, type(error).__name__)
    bulk.insert(rows)


def may_use(channel: Channel, user_id: int) -> bool:
    return channel.shared or channel.owner_id == user_id


def _is_silent(wish: Any) -> bool:
    return not wish or (isinstance(wish, dict) and not wish.get("channels"))


def _tell(
    result: Result, number: int, story: Story, wish: Mapping[str, Any], channels: Mapping[str, Channel]
) -> list[Notification]:
    subject = story.subject_of(result, number, wish.get("on", "result"))
    story.note(result, number, subject)
    if subject is None:
        return []
    # The newest row's kind is how the next result knows that a run of failures was told.
    calm = Kind.RECOVERED if subject == Subject.RECOVERED else Kind.RESULT
    return [
        Notification(
            schedule_id=result.schedule_id,
            channel_id=channel.pk,
            run_number=number,
            kind=calm if story.told_failure is None else Kind.FAILURE,
            title=wording.title(subject, story.schedule),
            body=wording.body(subject, story.schedule, result),
        )
        for name in wish["channels"]
        if (channel := channels.get(name.lower())) and may_use(channel, result.owner_id)
    ]


def _stories(results: Sequence[Result]) -> dict[int, Story]:
    of_results = Notification.objects.exclude(kind=Kind.PROPOSAL)
    schedules = (
        Schedule.objects.filter(pk__in={result.schedule_id for result in results})
        .select_related("revision")
        .only("name", "title", "kind", "revision__stored", "halted", "status_reason")
        .annotate(
            succeeded=_newest(Result.objects.all(), "success"),
            mark=_newest(Result.objects.all(), "fingerprint"),
            told=_newest(of_results, "kind"),
            told_number=_newest(of_results, "run_number"),
            paused_at=_newest(Event.objects.filter(kind=Event.Kind.PAUSED), "created_at"),
        )
    )
    notices = defaultdict(list)
    if over_budget := [result for result in results if result.status == Run.Status.SKIPPED]:
        earlier = Result.objects.filter(
            schedule__in=[result.schedule_id for result in over_budget],
            status=Run.Status.SKIPPED,
            timestamp__gte=over_budget[0].timestamp - timedelta(days=32),
        )
        for pk, mark, at in earlier.values_list("schedule", "fingerprint", "timestamp"):
            notices[pk].append((mark, at))
    return {
        schedule.pk: Story(
            schedule,
            last_succeeded=schedule.succeeded in {True, None},
            last_fingerprint=schedule.mark,
            told_failure=schedule.told_number if schedule.told == Kind.FAILURE else None,
            halted_at=schedule.paused_at if schedule.halted else None,
            budget_notices=notices[schedule.pk],
        )
        for schedule in schedules
    }


def _newest(rows: QuerySet[Any], column: str) -> Subquery:
    return Subquery(rows.filter(schedule=OuterRef("pk")).order_by("-pk").values(column)[:1])

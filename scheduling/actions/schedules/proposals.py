"""Approve or reject what an agent proposed. With a version, only if that is still the one that waits."""

from django.db import transaction
from django.utils import timezone

from scheduling import policy, visible
from scheduling.models import Event, Revision, Schedule
from scheduling.policy import Verb
from sessions_app.access import Actor
from sessions_app.errors import Conflict

from . import change, drafts, revisions


@transaction.atomic
def approve(
    actor: Actor, name: str, version: int | None = None, *, if_match: visible.Tags = None
) -> Schedule:
    schedule, now = visible.lock_schedule(actor, name, if_match), timezone.now()
    policy.check(actor, Verb.APPROVE, schedule)
    proposal = _as_read(schedule, version, "approve")
    change.begin(schedule, now)
    wanted, status = proposal.definition, schedule.proposed_status
    status = "" if status == schedule.status else status
    drafts.check_still_possible(actor, schedule, wanted, now)
    change.check_status(schedule, change.Change(wanted, status), now)

    change.mark_proposals_seen(schedule)
    if schedule.is_accepted:
        schedule.revision.become(Revision.Status.SUPERSEDED)
    proposal.approved_by, schedule.proposal = str(actor), None
    proposal.become(Revision.Status.CURRENT)
    changes = revisions.take_effect(schedule, proposal, now)
    Event.objects.log(schedule, Event.Kind.APPROVED, actor, changes=changes)
    change.move(actor, schedule, status, now, for_agent=proposal.by_agent)
    return schedule


@transaction.atomic
def reject(actor: Actor, name: str, version: int | None = None, *, if_match: visible.Tags = None) -> Schedule:
    schedule = visible.lock_schedule(actor, name, if_match)
    policy.check(actor, Verb.REJECT, schedule)
    _as_read(schedule, version, "reject")
    change.reject(actor, schedule, timezone.now())
    return schedule


def _as_read(schedule: Schedule, version: int | None, verb: str) -> Revision:
    if schedule.proposal is None:
        raise Conflict(f"'{schedule}' is {schedule.status}, and there is nothing to {verb}.")
    if version is not None and version != schedule.proposal.version:
        raise Conflict(f"'{schedule}' has changed since you read it. Look at it again.")
    return schedule.proposal

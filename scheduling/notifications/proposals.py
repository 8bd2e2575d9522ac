"""Tell an owner that an agent's proposal waits for them."""

from datetime import timedelta

from django.utils import timezone

from scheduling.definition.diff import Difference
from scheduling.models import Channel, Event, Notification, Schedule
from sessions_app.text import one_line

from . import wording
from .outbox import may_use

# An agent in a loop must not flood a phone. The inbox has them all.
MOST_AN_HOUR = 20


def notify(schedule: Schedule) -> None:
    """Through the schedule's approved channels, or else the owner's; never through proposed ones."""
    settings = [schedule.definition.notify if schedule.is_accepted else None, schedule.owner.notify]
    chosen: list[str] = next((each["channels"] for each in settings if each and each["channels"]), [])
    names = {name.lower() for name in chosen}
    recent = schedule.owner.unseen_events.filter(created_at__gt=timezone.now() - timedelta(hours=1))
    if not names or recent.filter(kind__in=[Event.Kind.CREATED, Event.Kind.PENDING]).count() > MOST_AN_HOUR:
        return
    lines = [f"{each.label}: {one_line(_new_words(each), 300)}" for each in schedule.proposed_differences]
    opening = f"An agent asks to {schedule.proposed_verb} this."
    for channel in Channel.objects.defer("sealed"):
        if channel.name.lower() in names and may_use(channel, schedule.owner_id):
            schedule.notifications.create(
                channel=channel,
                run_number=0,
                kind=Notification.Kind.PROPOSAL,
                title=wording.title(wording.Subject.PROPOSAL, schedule),
                body="\n\n".join([opening, "\n".join(lines), wording.link(schedule)]),
            )


def _new_words(difference: Difference) -> str:
    if not difference.is_long:
        return difference.after
    edits = [(removed.strip(), added.strip()) for _, removed, added in difference.edits if removed or added]
    return "; ".join(f"“{removed}” becomes “{added}”" for removed, added in edits)

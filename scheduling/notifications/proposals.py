"""Tell an owner that an agent's proposal waits for them."""

from scheduling.models import Channel, Notification, Schedule
from sessions_app.text import one_line

from . import wording
from .outbox import may_use


def notify(schedule: Schedule) -> None:
    """Through the schedule's approved channels, or else the owner's; never through proposed ones."""
    settings = [schedule.definition.notify if schedule.is_accepted else None, schedule.owner.notify]
    chosen: list[str] = next((each["channels"] for each in settings if each and each["channels"]), [])
    names = {name.lower() for name in chosen}
    if not names:
        return
    lines = [f"{each.label}: {one_line(each.after, 300)}" for each in schedule.proposed_differences]
    opening = "An agent proposes a change." if schedule.is_accepted else "An agent proposes a schedule."
    for channel in Channel.objects.defer("sealed"):
        if channel.name.lower() in names and may_use(channel, schedule.owner_id):
            schedule.notifications.create(
                channel=channel,
                run_number=0,
                kind=Notification.Kind.PROPOSAL,
                title=wording.title(wording.Subject.PROPOSAL, schedule),
                body="\n\n".join([opening, "\n".join(lines), wording.link(schedule)]),
            )

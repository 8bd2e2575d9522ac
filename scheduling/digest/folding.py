"""Gather the digest, in a fixed number of queries and at a bounded size however much is unread."""

from dataclasses import dataclass

from django.db.models import BooleanField, Count, ExpressionWrapper, F, Max, Q, QuerySet, Sum, Window
from django.db.models.functions import RowNumber

from scheduling import visible
from scheduling.models import Result, Run, Schedule
from sessions_app.access import Actor

from .cursor import Cursor
from .groups import Group, Item

MOST_GROUPS = 50
# For each way of ending, how many different results a group shows.
MOST_ITEMS = 3


@dataclass(frozen=True)
class Digest:
    groups: list[Group]
    # All unread results, those of schedules beyond the groups too.
    unread: int
    # The newest result that it took in.
    newest: int

    @property
    def beyond(self) -> int:
        """Unread results in no group. They stay unread when this digest is marked."""
        return self.unread - sum(group.unread for group in self.groups)

    @property
    def cursor(self) -> str:
        shown = {group.schedule.pk: group.schedule.version if group.is_news else 0 for group in self.groups}
        return str(Cursor(self.newest, shown))

    @property
    def text(self) -> str:
        lines = [group.text for group in self.groups]
        if self.beyond:
            lines.append(f"Other schedules have {self.beyond:,} more unread, which I will tell you next.")
        if not lines:
            return "Nothing new while you were away."
        if len(lines) == 1:
            return f"While you were away, {lines[0].replace('An agent', 'an agent', self.groups[0].is_news)}"
        return "While you were away:\n\n" + "\n".join(f"- {line}" for line in lines)


def build(actor: Actor, most_groups: int = MOST_GROUPS) -> Digest:
    unread = visible.results(actor).filter(read=False)
    totals = unread.aggregate(count=Count("pk"), newest=Max("pk"))
    unread = unread.filter(pk__lte=totals["newest"] or 0)

    ids = _leading_schedules(actor, unread, most_groups)
    schedules = Schedule.objects.select_related("agent").in_bulk(ids)
    groups = {
        pk: Group(schedules[pk], is_news=schedules[pk].unseen and is_told(actor))
        for pk in ids
        if pk in schedules
    }
    shown = unread.filter(schedule__in=groups)
    _count(groups, shown)
    _pick_items(groups, shown)
    return Digest(
        sorted(groups.values(), key=lambda g: not g.trouble), totals["count"], totals["newest"] or 0
    )


def is_told(actor: Actor) -> bool:
    """Whether this actor speaks for the person, to whom agents' doings are reported."""
    return not (actor.is_scoped or actor.require_approval)


def _leading_schedules(actor: Actor, unread: QuerySet[Result], most: int) -> list[int]:
    """Those waiting for a person, then those in trouble, then the most recent."""

    def newest(**condition: object) -> list[int]:
        return list(
            visible.schedules(actor).filter(**condition).order_by("-pk").values_list("pk", flat=True)[:most]
        )

    with_results = (
        unread.values("schedule")
        .annotate(troubles=Count("pk", filter=~Q(status=Run.Status.SUCCEEDED)), latest=Max("pk"))
        .alias(calm=ExpressionWrapper(Q(troubles=0), output_field=BooleanField()))
        .order_by("calm", "-latest")
        .values_list("schedule", "troubles")[:most]
    )
    pending = visible.schedules(actor).filter(status=Schedule.Status.PENDING, next_run_at=None)
    ids = [
        *pending.values_list("pk", flat=True)[:most],
        *newest(halted=True),
        *(pk for pk, troubles in with_results if troubles),
        *(newest(unseen=True) if is_told(actor) else []),
        *(pk for pk, _ in with_results),
    ]
    return list(dict.fromkeys(ids))[:most]


def _count(groups: dict[int, Group], shown: QuerySet[Result]) -> None:
    for schedule, status, results, slots in shown.values_list("schedule", "status").annotate(
        Count("pk"), Sum("slots")
    ):
        groups[schedule].unread += results
        groups[schedule].counts[status] = slots


def _pick_items(groups: dict[int, Group], shown: QuerySet[Result]) -> None:
    repeats = (
        shown.values("schedule", "status", "fingerprint")
        .annotate(latest=Max("pk"), repeats=Count("pk"))
        .annotate(rank=Window(RowNumber(), partition_by=["schedule", "status"], order_by=F("latest").desc()))
        .filter(rank__lte=MOST_ITEMS)
    )
    counts = {row["latest"]: row["repeats"] for row in repeats}
    for result in Result.objects.filter(pk__in=counts).defer("text").order_by("success", "-pk"):
        group = groups[result.schedule_id]
        result.schedule = group.schedule
        group.items.append(Item(result, counts[result.pk]))

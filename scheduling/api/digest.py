from datetime import datetime
from typing import Annotated

from rest_framework import serializers

from scheduling import digest, models
from sessions_app.inputs import Input

from .endpoint import Call, operation
from .shapes import OneOf, Shape, pick


class DigestItem(Shape):
    """The newest of `count` unread results that said the same. `id` is that result's."""

    id: int
    run: int
    success: bool
    summary: str
    error: str
    timestamp: datetime
    count: int


class DigestGroup(Shape):
    """One schedule's part. `counts` is by how the runs ended."""

    schedule: str
    title: str
    status: Annotated[str, OneOf(models.Schedule.Status)]
    text: str
    unread: int
    trouble: bool
    needs_approval: bool
    counts: dict[str, int]
    items: list[DigestItem]


class Digest(Shape):
    text: str
    unread: int
    groups: list[DigestGroup]
    cursor: str


class Marked(Shape):
    marked: int


class DigestReadInput(Input):
    cursor = serializers.CharField(max_length=15_000, help_text="As the digest gave it.")
    schedule = serializers.CharField(
        max_length=100, required=False, allow_null=True, help_text="Mark only this schedule's part."
    )


@operation()
def get_digest(call: Call) -> Digest:
    """Read "While you were away": one group a schedule, trouble first. Nothing is marked."""
    news = digest.build(call.actor)
    return pick(Digest, news, groups=[_present(group) for group in news.groups])


@operation(body=DigestReadInput)
def mark_digest_read(call: Call) -> Marked:
    """Mark what a digest covered, and nothing that has arrived since."""
    return {"marked": digest.mark_read(call.actor, **DigestReadInput.read(call.body))}


def _present(group: digest.Group) -> DigestGroup:
    schedule = group.schedule
    items = [pick(DigestItem, item.result, run=item.result.run_id, count=item.count) for item in group.items]
    return pick(
        DigestGroup, group, schedule=schedule.name, title=schedule.title, status=schedule.status, items=items
    )

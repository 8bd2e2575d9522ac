"""Turn finished runs into results."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from scheduling.models import Result, Run, Schedule, bulk
from scheduling.notifications import outbox
from sessions_app.agents.protocol import NO_REPLY
from sessions_app.models import User
from sessions_app.text import fingerprint, one_line


def result_of(run: Run, text: str = "") -> Result:
    assert run.schedule_id is not None
    assert run.finished_at is not None
    success = run.status == Run.Status.SUCCEEDED
    quiet = success and text == NO_REPLY
    error = "" if success else run.reason
    if run.status == Run.Status.MISSED:
        error = f"Missed {run.slots:,} {'slot' if run.slots == 1 else 'slots'}. {error}"
    said = text.removesuffix(f"[{run.reason}]")
    summary = "Nothing to report." if quiet else error or (f"(Cut off) {said}" if run.reason else text)
    return bulk.new(
        Result,
        owner_id=run.owner_id,
        schedule_id=run.schedule_id,
        run_id=run.pk,
        status=run.status,
        success=success,
        slots=run.slots or 1,
        fingerprint=fingerprint(text if success else run.reason),
        read=quiet,
        timestamp=run.finished_at,
        summary=one_line(summary, 200),
        error=error,
        text=text,
    )


def lock_owners(ids: Iterable[int]) -> dict[int, Any]:
    """Take each owner's turn to write, and return their `notify` settings."""
    owners = User.objects.filter(pk__in=set(ids)).order_by("pk").select_for_update(no_key=True)
    return dict(owners.values_list("pk", "notify"))


def report(results: Sequence[Result], schedules: Mapping[int, Schedule]) -> None:
    if results:
        defaults = lock_owners(result.owner_id for result in results)
        wishes = {r.schedule_id: schedules[r.schedule_id].notify or defaults[r.owner_id] for r in results}
        outbox.enqueue(results, wishes)
        bulk.insert(results)

"""One schedule's part of the digest, and the sentences that tell it."""

from collections import Counter
from dataclasses import dataclass, field

from scheduling.models import Result, Run, Schedule
from sessions_app.text import one_line

Status = Run.Status


@dataclass(frozen=True)
class Item:
    """The newest of `count` unread results that said the same."""

    result: Result
    count: int


@dataclass
class Group:
    schedule: Schedule
    unread: int = 0
    # By how the runs ended. Missed and skipped slots count one each.
    counts: Counter[str] = field(default_factory=Counter)
    # The newest few that differ, trouble first.
    items: list[Item] = field(default_factory=list)
    # An agent made or changed the schedule, and its owner hasn't been told.
    is_news: bool = False

    @property
    def needs_approval(self) -> bool:
        return self.schedule.status == Schedule.Status.PENDING

    @property
    def trouble(self) -> bool:
        return self.needs_approval or self.schedule.halted or any(s != Status.SUCCEEDED for s in self.counts)

    @property
    def text(self) -> str:
        return " ".join(filter(None, [self._standing(), self._trouble(), self._findings()]))

    def _standing(self) -> str:
        schedule = self.schedule
        timing = schedule.description[:1].lower() + schedule.description[1:]
        if self.needs_approval:
            return f"{schedule} ({timing}) is waiting for your approval."
        if schedule.halted:
            return f"I paused {schedule}. {_sentence(schedule.status_reason)}"
        if self.is_news:
            return f"An agent {'set up' if schedule.version == 1 else 'changed'} {schedule} ({timing})."
        return ""

    def _trouble(self) -> str:
        counts = self.counts
        phrases = {
            Status.FAILED: f"failed {_times(counts[Status.FAILED])}",
            Status.INTERRUPTED: f"was interrupted {_times(counts[Status.INTERRUPTED])}",
            Status.MISSED: f"missed {_runs(counts[Status.MISSED])}",
            Status.SKIPPED: "stopped at its budget",
        }
        if not (told := [phrase for status, phrase in phrases.items() if counts[status]]):
            return ""
        if (
            self.schedule.halted
            and counts.keys() == {Status.FAILED}
            and counts[Status.FAILED] <= self.schedule.failures
        ):
            return ""  # The reason for the pause has told of them.
        what = " and ".join(filter(None, [", ".join(told[:-1]), told[-1]]))
        latest = next((item.result for item in self.items if not item.result.success), None)
        cause = latest.cause if latest and latest.cause not in self.schedule.status_reason else ""
        subject = "It" if self._standing() else self.schedule.name
        return f"{subject} {what}. {_sentence(cause)}" if cause else f"{subject} {what}."

    def _findings(self) -> str:
        count = self.counts[Status.SUCCEEDED]
        latest = next((item for item in self.items if item.result.success), None)
        if latest is None:
            return ""
        found = f"“{latest.result.summary}”"
        if self._trouble():
            return (
                f"It also succeeded {_times(count)}, {'finding' if count == 1 else 'last finding'}: {found}"
            )
        ran = f"I ran {'it' if self._standing() else self.schedule}"
        if count == 1:
            return f"{ran} and found: {found}"
        if latest.count == count:
            return f"{ran} {_times(count)} and found the same each time: {found}"
        return f"{ran} {_times(count)} and last found: {found}"


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count:,} times")


def _runs(count: int) -> str:
    return "a run" if count == 1 else f"{count:,} runs"


def _sentence(text: str) -> str:
    line = one_line(text, 240)
    return line if line.endswith((".", "!", "?", "…")) else f"{line}."

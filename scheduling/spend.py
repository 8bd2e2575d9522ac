"""Tokens and dollars: what was spent, and whether a budget allows more."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime
from zoneinfo import ZoneInfo

from django.db.models import Q

from sessions_app.agents.protocol import Usage

from .definition.values import BudgetInput
from .models import Run, Schedule, Spend, bulk


def record(charges: Sequence[tuple[Run, Usage]], now: datetime) -> None:
    """Add each call to its day. The caller holds the locks on the runs' schedules and owners."""
    if not charges:
        return
    keys = [(run.owner_id, run.schedule_id, _today(run.definition.timezone, now)) for run, _ in charges]
    owners, schedules, days = map(set, zip(*keys, strict=True))
    stored = Spend.objects.filter(
        Q(schedule__in=schedules) | Q(schedule=None, owner__in=owners), day__in=days
    )
    rows = {(row.owner_id, row.schedule_id, row.day): row for row in stored}
    for key, (_, usage) in zip(keys, charges, strict=True):
        row = rows.get(key) or rows.setdefault(key, Spend(owner_id=key[0], schedule_id=key[1], day=key[2]))
        row.calls += 1
        row.unpriced_calls += usage.cost_usd is None
        row.tokens += (usage.input_tokens or 0) + (usage.output_tokens or 0)
        row.usd += usage.cost_usd or 0
    bulk.update([row for row in rows.values() if row.pk], ["calls", "unpriced_calls", "tokens", "usd"])
    bulk.insert([row for row in rows.values() if not row.pk])


def exhausted(schedules: Iterable[Schedule], now: datetime) -> dict[int, str]:
    """For each schedule whose budget is spent, that budget in words."""
    budgets = {s.pk: (budget, s.definition.timezone) for s in schedules if (budget := s.definition.budget)}
    if not budgets:
        return {}
    starts = {
        pk: _today(zone, now) if budget["per"] == "day" else _today(zone, now).replace(day=1)
        for pk, (budget, zone) in budgets.items()
    }
    spent = {pk: {"tokens": 0.0, "usd": 0.0} for pk in budgets}
    rows = Spend.objects.filter(schedule__in=budgets, day__gte=min(starts.values()))
    for pk, day, tokens, usd in rows.values_list("schedule", "day", "tokens", "usd"):
        if day >= starts[pk]:
            spent[pk]["tokens"] += tokens
            spent[pk]["usd"] += usd

    return {
        pk: BudgetInput.say({unit: budget[unit], "per": budget["per"]})
        for pk, (budget, _) in budgets.items()
        for unit in ("tokens", "usd")
        if unit in budget and spent[pk][unit] >= budget[unit]
    }


def _today(zone: str, now: datetime) -> date:
    return now.astimezone(ZoneInfo(zone)).date()

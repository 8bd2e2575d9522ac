from dataclasses import asdict
from typing import cast

from scheduling import spend_report, visible
from sessions_app.errors import Forbidden

from .endpoint import Call, operation
from .shapes import Shape


class Amount(Shape):
    """Null is unknown."""

    tokens: int | None
    usd: float | None


class Spend(Shape):
    """`forecast` is for the next 30 days. With `some_cost_unknown`, the dollars are a lower bound."""

    today: Amount
    month: Amount
    all_time: Amount
    forecast: Amount
    some_cost_unknown: bool


@operation()
def get_spend(call: Call) -> Spend:
    """Read what all of your runs have cost."""
    if call.actor.is_scoped:
        raise Forbidden("A scoped token sees only its own part. Ask for the spend of one of its schedules.")
    return cast(Spend, asdict(spend_report.for_user(call.actor.user)))


@operation()
def get_schedule_spend(call: Call, name: str) -> Spend:
    """Read what a schedule's runs have cost."""
    return cast(Spend, asdict(spend_report.for_schedule(visible.find_schedule(call.actor, name))))

from datetime import date

import pytest

from scheduling import spend_report
from scheduling.actions.schedules import lifecycle
from scheduling.models import Spend
from scheduling.spend_report import Amount, Totals, for_schedule, for_user
from sessions_app.agents.protocol import Usage
from tests.factories import UserFactory

pytestmark = pytest.mark.usefixtures("clock")
TODAY = date(2027, 1, 6)


def spent(schedule, day=TODAY, **figures):
    figures = {"calls": 1, "tokens": 100, "usd": 0.5} | figures
    Spend.objects.create(owner=schedule.owner, schedule=schedule, day=day, **figures)


def test_an_agent_that_reports_nothing_has_an_unknown_spend(make_schedule, engine, clock, user):
    schedule = make_schedule()
    clock.shift(600)
    engine.deliver()

    assert for_schedule(schedule) == for_user(user) == Totals()
    assert Totals().today == Amount(None, None)


def test_a_run_counts_today_and_is_forecast_by_the_slots_to_come(make_schedule, engine, clock):
    schedule = make_schedule("every 1h")
    clock.shift(3600)
    engine.deliver(usage=Usage(70, 30, 0.25))

    once = Amount(100, 0.25)
    assert for_schedule(schedule) == Totals(once, once, once, Amount(72_000, 180), False)


def test_days_add_up_to_the_month_and_to_all_time(make_schedule):
    schedule = make_schedule()
    for day in [date(2026, 1, 6), date(2026, 12, 31), date(2027, 1, 1)]:
        spent(schedule, day)

    totals = for_schedule(schedule)
    assert (totals.today, totals.month, totals.all_time) == (Amount(0, 0), Amount(100, 0.5), Amount(300, 1.5))


def test_today_is_the_schedules_own(make_schedule):
    schedule = make_schedule(timezone="Asia/Tokyo")
    spent(schedule)
    spent(schedule, date(2027, 1, 7), tokens=7)

    assert for_schedule(schedule).today.tokens == 7


def test_a_cost_without_a_price_is_unknown_and_never_zero(make_schedule):
    schedule = make_schedule("every day")
    spent(schedule, date(2027, 1, 5), unpriced_calls=1, usd=0)
    month = Amount(100, None)
    assert for_schedule(schedule) == Totals(Amount(0, None), month, month, Amount(3000, None), True)

    spent(schedule)
    totals = for_schedule(schedule)
    assert (totals.month.usd, totals.forecast.usd, totals.some_cost_unknown) == (0.5, 15, True)


def test_a_free_model_costs_zero(make_schedule):
    spent(schedule := make_schedule(), usd=0)

    assert for_schedule(schedule).today == Amount(100, 0)


@pytest.mark.parametrize(
    ("fields", "runs"),
    [
        ({"when": "0 9 * * 1-5"}, 22),
        ({"when": "in 1h"}, 1),
        ({"when": "in 40 days"}, 0),
        ({"ends": {"times": 4}}, 4),
        ({"ends": {"after": "1h"}}, 6),
        ({"budget": {"tokens": 250, "per": "day"}}, 90),
        ({"budget": {"tokens": 250, "per": "month"}}, 3),
    ],
)
def test_the_forecast_keeps_to_the_timing_its_end_and_the_budget(make_schedule, fields, runs):
    spent(schedule := make_schedule(**fields))

    assert for_schedule(schedule).forecast == Amount(100 * runs, 0.5 * runs)


def test_a_users_totals_keep_deleted_schedules_but_forecast_only_active_ones(make_schedule, actor, user):
    for name in ["active", "paused", "deleted"]:
        spent(make_schedule("every day", name=name))
    Spend.objects.create(owner=UserFactory(), day=TODAY, calls=1, tokens=1, usd=1)
    paused = lifecycle.pause(actor, "paused")
    lifecycle.delete(actor, "deleted")

    assert (for_user(user).today, for_user(user).forecast) == (Amount(300, 1.5), Amount(3000, 15))
    assert for_schedule(paused).forecast == Amount(0, 0)


def test_many_schedules_are_forecast_from_the_biggest(
    make_schedule, user, monkeypatch, django_assert_num_queries
):
    monkeypatch.setattr(spend_report, "FORECAST_SCHEDULES", 2)
    for number in range(5):
        spent(make_schedule("every day", name=f"s{number}"))

    with django_assert_num_queries(5):
        assert for_user(user).forecast == Amount(15_000, 75)

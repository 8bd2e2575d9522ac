"""Finishing a run locks its schedule, and then its owner. No request may lock them the other way round."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction

from scheduling.actions import runs
from scheduling.actions.schedules import edit, lifecycle, proposals
from scheduling.actions.sessions import delete_session, post_message
from scheduling.models import Run, Schedule
from scheduling.transitions.results import lock_owners
from tests.factories import AgentFactory, SessionFactory
from tests.mcp.rpc import Rpc
from tests.support.processes import wait_until

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has one lock"),
]
REQUESTS = {
    "binding an opencode session": lambda actor, session: Rpc.of(actor.user).call(
        "update_schedule", name="b", session="current", hint="ses_abc"
    ),
    "a rename": lambda actor, session: edit.update(actor, "b", {"name": "c"}),
    "an approval": lambda actor, session: proposals.approve(actor, "b"),
    "a deletion": lambda actor, session: lifecycle.delete(actor, "b"),
    "/schedule off": lambda actor, session: post_message(actor, session.pk, {"text": "/schedule off"}),
    "deleting a session": lambda actor, session: delete_session(actor, session.pk),
    "disabling the user": lambda actor, session: lifecycle.pause_all(actor),
}


def is_anyone_waiting():
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))")
        return cursor.fetchone()[0]


@pytest.mark.parametrize("name", REQUESTS)
def test_a_request_that_waits_for_a_schedule_does_not_hold_its_owner(
    make_schedule, actor, asker, agent, clock, name
):
    AgentFactory(owner=actor.user, name="coder", kind="opencode")
    session = SessionFactory(owner=actor.user, agent=agent)
    for each in "ab":
        make_schedule(name=each, session=str(session.pk))
    edit.update(asker, "b", {"prompt": "Proposed"})
    clock.shift(1800)  # So that stopping one reports missed slots, which locks the owner.

    def request():
        try:
            return REQUESTS[name](actor, session)
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as thread:
        with transaction.atomic():
            Schedule.objects.select_for_update(no_key=True).get(name="b")
            asked = thread.submit(request)
            wait_until(is_anyone_waiting)
            assert actor.user.pk in lock_owners([actor.user.pk])
        asked.result()


def test_a_request_that_waits_for_a_run_does_not_hold_its_owner(make_schedule, actor):
    make_schedule(name="a", status="paused")
    queued = runs.run_now(actor, "a")

    def request():
        try:
            return edit.update(actor, "a", {"name": "b", "status": "cancelled"})
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as thread:
        with transaction.atomic():
            Run.objects.filter(pk=queued.pk).lock()
            asked = thread.submit(request)
            wait_until(is_anyone_waiting)
            lock_owners([actor.user.pk])
        assert asked.result().status == "cancelled"

"""Every page makes the same few queries, and stays the same size, however much is stored."""

from django.db import connection
from django.test.utils import CaptureQueriesContext

from scheduling.actions import channels, sessions, tokens
from scheduling.models import Run
from sessions_app.access import Actor, Via
from sessions_app.agents.protocol import Usage
from tests.factories import AgentFactory

MOST_QUERIES = 26


def test_each_page_makes_a_fixed_number_of_queries(panel, user, agent, make_schedule, engine, clock):
    person, asking = Actor.person(user), Actor(user, Via.MCP, require_approval=True)
    session = sessions.open_session(person, {})

    def store(count):
        for number in range(count):
            name = f"{count}-{number}"
            channels.create(person, {"name": name, "url": "json://127.0.0.1:9/never-called"})
            tokens.create(person, {"agent": AgentFactory(owner=user, name=name).name, "session": None})
            make_schedule(name=name, agent=name, notify={"channels": [name]})
            make_schedule(name=f"here {name}", session=str(session.pk))
            make_schedule(name=f"asked {name}", by=asking)
            sessions.post_message(person, session.pk, {"text": "Hello"})
        for _ in range(2):
            clock.shift(600)
            while runs := engine.start():
                engine.fail(runs[1::2])
                engine.answer(runs[::2], f"At {runs[0].pk}", Usage(10, 5, 0.01))

    def count_queries():
        counts = {}
        for path in paths:
            with CaptureQueriesContext(connection) as queries:
                assert panel.get(path).status_code == 200, path
            counts[path] = len(queries)
        return counts

    store(2)
    first, run = user.schedules.get(name="2-0"), Run.objects.filter(schedule__name="2-0").first()
    paths = [
        *(f"/?open={first.pk}", "/pulse", "/results", "/results?q=at", "/results?failures=1"),
        *("/schedules", "/new", f"/runs/{run.pk}", "/sessions", f"/sessions/{session.pk}", "/welcome"),
        *(f"/schedules/2-0{page}" for page in ["", "/changes", "/notifications", "/edit"]),
        *(f"/settings{page}" for page in ["", "/agents", "/agents/hook", "/channels", "/channels/2-0"]),
        *("/settings/tokens", "/settings/spend", "/status"),
    ]
    few = count_queries()
    store(9)

    assert count_queries() == few
    assert max(few.values()) <= MOST_QUERIES, few


def test_a_poll_that_finds_nothing_new_skips_the_digest(panel, make_schedule, engine, clock):
    make_schedule("every 10s")
    stamp = {"Meanwhile-Stamp": panel.get("/").context["stamp"]}

    with CaptureQueriesContext(connection) as queries:
        assert panel.get("/", headers=stamp).status_code == 204
    assert not any("GROUP BY" in query["sql"] for query in queries)

    clock.shift(10)
    engine.deliver("News")
    assert "News" in panel.get("/", headers=stamp).text

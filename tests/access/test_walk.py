"""People see only what is theirs, and a scoped token only its part, by every way in."""

import json
import re
from collections import defaultdict
from contextlib import contextmanager
from copy import deepcopy
from typing import NamedTuple

import pytest
from django.conf import settings
from django.db import connection, transaction
from django.test import Client
from django.urls import URLResolver, get_resolver, resolve

from scheduling.models import Channel, Run, Schedule
from scheduling.tools import TOOLS
from sessions_app.models import Agent, Session, Token
from tests.access.table import MCP, PANEL, ROWS
from tests.access.world import MARKER, World
from tests.factories import AgentFactory, SessionFactory, UserFactory
from tests.mcp.rpc import ACCEPT
from tests.support.webhook import WebhookServer


class Seen(NamedTuple):
    status: int
    # The whole answer, in lower case, but for the names that the request itself gave.
    text: str
    wrote: bool


@pytest.fixture
def server():
    with WebhookServer() as server:
        yield server


@pytest.fixture
def world(user, engine, clock, server):
    return World(user, engine, clock, server)


def browser(user):
    client = Client()
    client.force_login(user)
    return client


def bearer(user, **scope):
    return Client(headers={"Authorization": f"Bearer {Token.objects.issue(user=user, **scope)[1]}"})


def with_an_agent(user):
    AgentFactory(owner=user)
    return user


@contextmanager
def visit(client, row, names):
    """Make the row's request, and undo what it did once the caller has looked."""
    asked = re.sub(r"\{(\w+)\}", lambda found: str(names[found[1]]), json.dumps([row.request, row.body]))
    request, body = json.loads(asked)
    method, path = request.split()
    options = {"headers": ACCEPT} if row in MCP else {}
    if row not in PANEL and method != "GET":
        options["content_type"] = "application/json"
    statements, cookies = [], deepcopy(client.cookies)
    client.raise_request_exception = False  # One broken page must not hide the rows after it.

    def note(execute, sql, *rest):
        statements.append(sql.split(maxsplit=1)[0])
        return execute(sql, *rest)

    with transaction.atomic():
        with connection.execute_wrapper(note):
            # A person's browser goes on to the page that shows what was done, or why it wasn't.
            response = getattr(client, method.lower())(
                path, body, follow=settings.SESSION_COOKIE_NAME in cookies, **options
            )
        text = f"{response.headers} {response.content.decode()}".lower()
        for name in re.findall(rf"{MARKER}\w+", asked):
            text = text.replace(name, "")
        yield Seen(response.status_code, text, bool({*statements} - {"SELECT", "SAVEPOINT", "RELEASE"}))
        transaction.set_rollback(True)
    client.cookies = cookies


def walk(client, world, server, kept, may_see=()):
    """What is wrong with each row. `kept()` must not change; `may_see` is planted names, or ... for all."""
    before, faults = kept(), []
    for row in ROWS:
        with visit(client, row, world.names) as seen:
            found = {
                "fails": seen.status >= 500 and seen.status != row.status,
                "leaks": may_see is not ... and {*re.findall(rf"{MARKER}\w*", seen.text)} - {*may_see},
                "changes": seen.wrote and kept() != before,
                "approves": seen.wrote and world.is_approved(),
                "calls out": server.requests,
            }
        faults += [f"{row.request} {row.body or ''} {fault}: {what}" for fault, what in found.items() if what]
        server.requests.clear()
    return faults


def routes(resolver):
    for each in resolver.url_patterns:
        if not isinstance(each, URLResolver):
            yield each
        elif each.namespace != "admin":
            yield from routes(each)


def test_every_route_and_tool_has_a_row():
    methods = defaultdict(set)
    for row in ROWS:
        method, path = row.request.partition("?")[0].split()
        match = resolve(re.sub(r"\{\w+\}", "1", path))
        methods[match.func, match.url_name].add(method.lower())
    missing = [
        str(route.pattern)
        for route in routes(get_resolver())
        if not (walked := methods[route.callback, route.name])
        or {*getattr(route.callback, "actions", ())} - {"head"} - walked
    ]
    assert missing == [], "Add a row to tests/access/table.py"
    assert {row.body["params"]["name"] for row in MCP} == set(TOOLS)


def test_every_row_works_for_the_owner_so_that_a_refusal_means_something(world):
    signed_in, token, faults, marked = browser(world.owner), bearer(world.owner, is_admin=True), [], 0
    agent = bearer(world.owner, for_agent=True)
    for row in ROWS:
        client = agent if row in MCP else token if "/metrics" in row.request else signed_in
        with visit(client, row, world.names) as seen:
            marked += MARKER in seen.text
            as_expected = seen.status == row.status if row.status else seen.status < 300
            if row in MCP:
                as_expected &= '"iserror":false' in seen.text
            if row in PANEL and not re.search(r"GET|/preview|/try|/test|/undo", row.request):
                as_expected &= seen.wrote  # A form with a mistake is a 200 too.
            if not as_expected:
                faults.append(f"{row.request} {row.body} gave {seen.status}: {seen.text[-100:]}")
    assert not faults, "\n".join(faults)
    assert marked > len(ROWS) / 2


def test_nobody_gets_further_than_the_door(world):
    client = Client()
    for row in ROWS:
        with visit(client, row, world.names) as seen:
            assert row.public or seen.status == 401 or "'location': '/sign-in" in seen.text, row
            assert MARKER not in seen.text, row
            assert not seen.wrote, row


@pytest.mark.parametrize("admin", [False, True], ids=["user", "administrator"])
@pytest.mark.parametrize("signed_in", [False, True], ids=["token", "browser"])
def test_another_person_sees_and_changes_nothing(world, server, admin, signed_in):
    other = with_an_agent(UserFactory(admin=admin))
    client = browser(other) if signed_in else bearer(other, is_admin=admin)
    assert walk(client, world, server, world.rows) == []


def test_another_persons_agent_sees_and_changes_nothing(world, server):
    assert walk(bearer(with_an_agent(UserFactory()), for_agent=True), world, server, world.rows) == []


def test_a_token_for_another_agent_sees_and_changes_nothing(world, server):
    client = bearer(world.owner, agent=AgentFactory(owner=world.owner))
    through = [Schedule, Session, Run, Channel, Agent]

    def kept():
        return world.rows(through=through), world.powers()

    # It may have its own schedules notify the owner.
    assert walk(client, world, server, kept, may_see=["plantedchannel"]) == []


def test_a_token_for_another_session_of_the_same_agent_sees_and_changes_nothing(world, server):
    client = bearer(world.owner, session=SessionFactory(owner=world.owner, agent=world.agent))

    def kept():
        return world.rows(through=[Schedule, Session, Run, Channel]), world.powers()

    assert walk(client, world, server, kept, may_see=["plantedchannel", "plantedagent"]) == []


@pytest.mark.parametrize("scope", ["for_agent", "require_approval", "agent", "session"])
def test_an_agent_that_sees_a_pending_schedule_cannot_approve_it_or_gain_powers(world, server, scope):
    pending = Schedule.objects.get(name=world.names["pending"])
    client = bearer(world.owner, **{scope: getattr(pending, scope, True)})
    assert client.get(f"/api/schedules/{pending}").status_code == 200
    assert walk(client, world, server, world.powers, may_see=...) == []

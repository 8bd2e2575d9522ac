"""Invented example data: some days of schedules, played through the real engine with scripted answers."""

import random
from datetime import timedelta

import time_machine
from django.utils import timezone

from scheduling.actions import agents, channels, results, sessions, tokens
from scheduling.actions.schedules import lifecycle
from scheduling.actions.schedules.create import create
from scheduling.models import Notification, Result, Schedule
from sessions_app.access import Actor, Via
from sessions_app.agents.protocol import Fault, Usage
from sessions_app.models import Message, User
from tests.stepping import Engine

TRENDS = """\
Three things moved overnight, and the first is worth a post today.

1. **Small models on laptops.** Two of the five busiest threads compare them with hosted ones for code review.
2. **SQLite in production.** The argument has moved on from whether to how: backups and write contention.
3. **Agents that run unattended.** People ask how they would know that one had failed.

| Topic | Mentions | Since yesterday |
| --- | ---: | ---: |
| Small models | 412 | +38% |
| SQLite | 268 | +12% |
| Unattended agents | 155 | +61% |

### Suggested post

> We let a model on a laptop review our pull requests for a month. Here is what it caught, and what it missed.
"""
SCHEDULES = [
    # The name, the title, when, the prompt and the reply.
    ("review", "Weekly review", "fridays at 4pm", "Ask me three questions about my week.", "NO_REPLY"),
    ("errors", "Error rates", "every 4 hours", "Check the error rates.", "All services are under 0.1%."),
    (
        "prices",
        "Competitor prices",
        "daily at 6:30am",
        "Compare our prices with theirs.",
        "One change: their Team plan rose from $12 to $15 a seat. Ours is now the cheapest of the four.",
    ),
    ("backups", "Backup check", "daily at 3am", "Verify last night's backup.", "The backup restores."),
    ("audit", "Dependency audit", "daily at 5am", "Look for vulnerable packages.", "No new advisories."),
    (
        "support",
        "Support themes",
        "daily at 7am",
        "Group yesterday's tickets by theme.",
        "31 tickets. Nine are about the new invoice layout, mostly the missing tax number.",
    ),
    ("morning_trends", "Morning trends", "daily at 8am", "Check for trends, and suggest posts.", TRENDS),
]
DAYS = 6


def fill(origin):
    """For the user `admin`, with agents and a channel at `origin`."""
    actor, now = Actor.person(User.objects.get(username="admin")), timezone.now()
    with time_machine.travel(now - timedelta(days=DAYS, hours=1), tick=False) as clock:
        _define(actor, origin)
        engine = Engine()
        _talk(actor, engine)
        _play(engine, clock, now)
        engine.process.delete()
    seen = Result.objects.filter(timestamp__lt=now - timedelta(days=1)).values_list("pk", flat=True)
    results.set_read(actor, seen, True)
    Notification.objects.update(status="sent", sent_at=now, next_attempt_at=None, attempts=1)
    lifecycle.pause(actor, "review")
    tokens.create(actor, {"name": "Claude Code on my laptop", "require_approval": True})
    asking = Actor(actor.user, Via.MCP, require_approval=True)
    prompt = "Look for tests that failed and then passed on main, and open an issue for each."
    create(asking, {"name": "flaky", "title": "Flaky tests", "when": "weekdays at 6pm", "prompt": prompt})
    sessions.open_session(actor, {})


def _define(actor, origin):
    chat = {"kind": "chat", "url": f"{origin}/v1", "model": "example-large"}
    agents.create(actor, {"name": "researcher", **chat, "tools": [{"type": "web_search"}]})
    agents.create(actor, {"name": "local", **chat})
    agents.create(actor, {"name": "ops", "kind": "webhook", "url": f"{origin}/hook", "shared": True})
    channels.create(actor, {"name": "phone", "url": origin.replace("http", "json")})
    session = sessions.open_session(actor, {"title": "Ideas for posts"})
    for name, title, when, prompt, _ in SCHEDULES:
        fields = {"name": name, "title": title, "when": when, "prompt": prompt}
        if name in {"errors", "backups"}:
            fields |= {"agent": "ops", "notify": {"channels": ["phone"], "on": "failure"}}
        if name == "morning_trends":
            fields |= {"session": str(session.pk), "budget": {"tokens": 500_000, "per": "month"}}
        create(actor, fields)


def _talk(actor, engine):
    session = Schedule.objects.get(name="morning_trends").session
    run = sessions.post_message(actor, session.pk, {"text": "Check for trends every morning."}).run
    call = {"name": "schedule_task", "arguments": '{"interval": "daily at 8am"}'}
    session.messages.create(key="call", turn=run.pk, role=Message.Role.TOOL, call=call, text="Scheduled.")
    engine.deliver("Done. I will look every day at 08:00, and answer here.")


def _play(engine, clock, now):
    dice, replies = random.Random(1), {name: reply for name, *_, reply in SCHEDULES}
    due = Schedule.objects.filter(next_run_at__lt=now).order_by("next_run_at")
    while first := due.first():
        clock.move_to(first.next_run_at)
        for run in engine.start():
            clock.shift(timedelta(seconds=dice.uniform(6, 20)))
            name, age = run.definition.name, now - run.due_at
            if name == "backups" and age < timedelta(days=1):
                engine.fail([run], Fault.RUN_FAILED, "The snapshot could not be restored: the disk is full.")
            elif name == "errors" and run.number in {9, 27}:
                engine.fail([run], Fault.RUN_FAILED, "The metrics server answered 503.")
            else:
                count = dice.randint(1800, 4200)
                is_chat = run.agent.kind == "chat"
                engine.answer([run], replies[name], Usage(count, 400, count * 6e-6) if is_chat else None)

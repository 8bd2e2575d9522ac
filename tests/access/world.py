"""One of everything, belonging to one user, with a marker in each name and text."""

from django.apps import apps
from django.db.models import Q

from scheduling import digest
from scheduling.actions.schedules import edit
from scheduling.actions.schedules.create import create
from scheduling.actions.sessions import open_session, post_message
from scheduling.models import Channel, Notification, Process, Result, Run, Schedule
from sessions_app.access import Actor, Via
from sessions_app.agents.protocol import Usage
from sessions_app.models import Agent, Session, Token, User
from tests.factories import AgentFactory

MARKER = "planted"
MODELS = [
    model
    for app in ("sessions_app", "scheduling")
    for model in apps.get_app_config(app).get_models()
    if model is not Process
]


class World:
    """`names` fills the {placeholders} of the table. The agent and the channel lead to `server`."""

    def __init__(self, owner, engine, clock, server):
        self.owner, actor = owner, Actor.person(owner)
        self.agent = AgentFactory(owner=owner, name="plantedagent", url=f"{server.origin}/planted")
        spare = AgentFactory(owner=owner, name="plantedspare", url=self.agent.settings["url"])
        channel = Channel(owner=owner, name="plantedchannel")
        channel.url = f"json://127.0.0.1:{server.port}/planted"
        channel.save()
        token = Token.objects.issue(user=owner, name="planted token")[0]
        session = open_session(actor, {"title": "planted title"})

        def schedule(name, by=actor, **fields):
            texts = {"title": "planted title", "prompt": f"planted prompt {name}", "inputs": "planted inputs"}
            return create(by, {"name": f"planted{name}", "when": "every 10m", **texts, **fields})[0]

        active = schedule("schedule", session=str(session.pk))
        clock.shift(600)
        engine.deliver("planted reply", usage=Usage(10, 5, 0.01))
        clock.shift(600)
        engine.fail([failed := engine.start()[0]], reason="planted error")
        clock.shift(120)
        Notification.objects.create(
            schedule=active, channel=channel, run_number=2, kind="failure", title="planted", error="planted"
        )
        paused = edit.update(actor, schedule("paused").name, {"status": "paused", "timeout": "1h"})
        self.names = {
            "agent": self.agent.name,
            "spare": spare.name,
            "channel": channel.name,
            "token": token.pk,
            "session": session.pk,
            "schedule": active.name,
            "paused": paused.name,
            "paused_etag": paused.etag,
            "pending": schedule("pending", Actor(owner, Via.MCP, require_approval=True)).name,
            "schedule_id": active.pk,
            "agent_id": self.agent.pk,
            "failed_run": failed.pk,
            "waiting_run": post_message(actor, session.pk, {"text": "planted message"}).run.pk,
            "result": Result.objects.earliest("pk").pk,
            "cursor": digest.build(actor).cursor,
            "server": server.origin,
            "apprise": f"json://127.0.0.1:{server.port}",
        }
        self.planted = {model: list(model.objects.values_list("pk", flat=True)) for model in MODELS}

    def rows(self, models=MODELS, through=(Schedule, Session, Run, Channel, Agent, User)):
        """The planted rows, and any that point at a planted row of those in `through`."""
        found = {}
        for model in models:
            wanted = Q(pk__in=self.planted[model])
            for field in model._meta.concrete_fields:
                if field.related_model in through:
                    wanted |= Q(**{f"{field.name}__in": self.planted[field.related_model]})
            found[model.__name__] = list(model.objects.filter(wanted).order_by("pk").values())
        return found

    def powers(self):
        """What no agent may change: the account, its agents, channels and tokens."""
        return self.rows([User, Agent, Channel, Token], through=[User])

    def is_approved(self):
        asked = Schedule.objects.filter(name=self.names["pending"])
        return asked.filter(
            Q(status="active") | Q(revision__status="current") | Q(runs__isnull=False)
        ).exists()

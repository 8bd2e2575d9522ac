import factory
from factory.django import DjangoModelFactory

from sessions_app.agents.registry import all_settings
from sessions_app.agents.spec import Spec
from sessions_app.models import Agent, Session, User


class UserFactory(DjangoModelFactory):
    class Meta:
        model = User

    class Params:
        admin = factory.Trait(is_superuser=True, is_staff=True)

    username = factory.Sequence(lambda n: f"user{n}")
    password = factory.django.Password("correct horse battery")


class AgentFactory(DjangoModelFactory):
    class Meta:
        model = Agent

    owner = factory.SubFactory(UserFactory, admin=True)
    name = factory.Sequence(lambda n: f"agent{n}")
    kind = "webhook"
    url = "http://127.0.0.1:9/never-called"

    @classmethod
    def _adjust_kwargs(cls, **fields):
        """A setting is given by its name, like a column."""
        names = fields.keys() & all_settings().keys() - Spec.settings().keys()
        settings = {name: fields.pop(name) for name in names}
        return {"settings": settings, **fields}


class SessionFactory(DjangoModelFactory):
    class Meta:
        model = Session

    owner = factory.SubFactory(UserFactory)
    agent = factory.SubFactory(AgentFactory, owner=factory.SelfAttribute("..owner"))

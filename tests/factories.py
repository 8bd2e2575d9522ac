import factory
from factory.django import DjangoModelFactory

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
    kind = Agent.Kind.WEBHOOK
    url = "http://127.0.0.1:9/never-called"


class SessionFactory(DjangoModelFactory):
    class Meta:
        model = Session

    owner = factory.SubFactory(UserFactory)
    agent = factory.SubFactory(AgentFactory, owner=factory.SelfAttribute("..owner"))

import pytest

from scheduling.actions import tokens
from sessions_app.access import Actor, Via
from tests.api.client import Api
from tests.factories import UserFactory


@pytest.fixture
def api_for(user):
    """A client with a new token, made with these options."""

    def make(owner=user, **options):
        return Api(tokens.create(Actor.person(owner, Via.COMMAND), options)[1])

    return make


@pytest.fixture
def api(api_for, agent):
    """The administrator, with an admin token."""
    return api_for(admin=True)


@pytest.fixture
def stranger(api_for):
    """Another administrator."""
    return api_for(UserFactory(admin=True), admin=True)


@pytest.fixture
def browser(user):
    browser = Api()
    browser.client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    browser.client.get("/api/docs")
    browser.csrf = {"X-CSRFToken": browser.client.cookies["meanwhile_csrf"].value}
    return browser

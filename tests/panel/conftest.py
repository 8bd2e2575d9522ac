import pytest


@pytest.fixture
def panel(client, user):
    """A client that is signed in as the administrator."""
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return client

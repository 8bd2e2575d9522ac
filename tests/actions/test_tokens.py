import pytest

from scheduling.actions import tokens
from sessions_app.access import Actor, Via
from sessions_app.errors import Forbidden, Invalid, NotFound
from sessions_app.models import Token
from tests.factories import SessionFactory, UserFactory


@pytest.fixture
def person(user):
    return Actor.person(user)


def test_a_token_has_the_scope_that_was_asked_for_and_only_its_hash_is_kept(person, user, agent):
    session = SessionFactory(owner=user, agent=agent)

    _, secret = tokens.create(person, {"agent": "Hook", "session": session.pk, "require_approval": True})

    found = Token.objects.matching(secret)
    assert (found.agent, found.session, found.require_approval) == (agent, session, True)
    assert secret not in str(Token.objects.values().get())


@pytest.mark.parametrize("via", [Via.REST, Via.MCP, Via.TOOL])
def test_a_token_cannot_make_another(person, via):
    token, _ = tokens.create(person, {"admin": True})

    with pytest.raises(Forbidden):
        tokens.create(Actor.bearer(token, via), {})


def test_an_admin_token_is_for_administrators_and_has_no_scope(person, agent):
    with pytest.raises(Forbidden):
        tokens.create(Actor.person(UserFactory()), {"admin": True})
    with pytest.raises(Invalid, match="can't also be scoped"):
        tokens.create(person, {"admin": True, "agent": "hook"})


def test_a_scope_must_be_ones_own_and_agree_with_itself(person, user, agent):
    with pytest.raises(Invalid, match="no session"):
        tokens.create(person, {"session": SessionFactory().pk})
    with pytest.raises(Invalid, match="not with 'hook'"):
        tokens.create(person, {"agent": "hook", "session": SessionFactory(owner=user).pk})


def test_only_its_owner_revokes_a_token(person, agent):
    token, secret = tokens.create(person, {"agent": "hook"})
    with pytest.raises(NotFound):
        tokens.revoke(Actor.person(UserFactory(admin=True)), token.pk)
    with pytest.raises(Forbidden):
        tokens.revoke(Actor.bearer(token, Via.REST), token.pk)

    tokens.revoke(person, token.pk)

    assert Token.objects.matching(secret) is None

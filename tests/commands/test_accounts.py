from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from sesame.backends import ModelBackend

from scheduling.management.accounts import administrator_to_welcome
from sessions_app.models import Token, User
from tests.factories import SessionFactory, UserFactory
from tests.support.newcomer import printed_links


def meanwhile(*arguments):
    call_command(*arguments, stdout=(output := StringIO()))
    return output.getvalue()


def whose(printed):
    (link,) = printed_links(printed)
    return ModelBackend().authenticate(None, sesame=link.rpartition("=")[2])


def test_a_new_user_has_no_password_and_gets_a_link(db):
    ada, bob = whose(meanwhile("user", "add", " Ada ", "--admin")), whose(meanwhile("user", "add", "bob"))
    assert (ada.username, ada.is_superuser, ada.is_staff, ada.has_usable_password()) == (
        "Ada",
        True,
        True,
        False,
    )
    assert (bob.is_superuser, bob.is_staff) == (False, False)
    assert whose(meanwhile("user", "link", "ADA")) == ada


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["user", "add", "ADMIN"], "already a user"),
        (["user", "add", "two words"], "only letters"),
        (["user", "add", ""], "blank"),
        (["user", "link", "nobody"], "no user called 'nobody'"),
        (["token", "create", "--user", "nobody"], "no user called 'nobody'"),
        (["token", "create", "--user", "bob", "--admin"], "Only an administrator"),
        (["token", "create", "--admin", "--require-approval"], "can't also be"),
        (["token", "create", "--agent", "nothing"], "no agent called 'nothing'"),
        (["token", "create", "--agent", ""], "--agent is empty"),
        (["token", "create", "--user", "bob", "--agent", "hook"], "no agent called 'hook'"),
        (["token", "create", "--session", ""], "--session is empty"),
        (["token", "revoke", "mw_"], "No tokens match"),
    ],
)
def test_a_refusal_names_its_cause_and_stores_nothing(agent, arguments, cause):
    UserFactory(username="bob")
    with pytest.raises(CommandError, match=cause):
        meanwhile(*arguments)
    assert (User.objects.count(), Token.objects.count()) == (2, 0)


def test_disabling_locks_a_user_out_and_pauses_their_schedules(make_schedule):
    schedule = make_schedule()
    secret, link = meanwhile("token", "create").strip(), meanwhile("user", "link", "admin")
    meanwhile("user", "disable", "admin")
    assert (Token.objects.matching(secret), whose(link)) == (None, None)
    with pytest.raises(CommandError, match="disabled"):
        meanwhile("user", "link", "admin")

    meanwhile("user", "enable", "admin")
    schedule.refresh_from_db()
    assert Token.objects.matching(secret)
    assert (schedule.status, schedule.status_reason) == ("paused", "Its owner was disabled.")


def test_a_token_is_printed_alone_and_listed_without_its_secret(user, agent):
    session = SessionFactory(owner=user, agent=agent)
    scope = ["--agent", "Hook", "--session", str(session.pk), "--require-approval"]
    (secret,) = meanwhile("token", "create", "--name", "laptop", *scope).splitlines()
    token = Token.objects.matching(secret)
    assert (token.user, token.agent, token.session, token.is_admin) == (user, agent, session, False)
    listing = meanwhile("token", "list")
    assert f"agent hook, session {session.pk}, needs approval  laptop" in listing
    assert token.prefix in listing
    assert secret not in listing


@pytest.mark.parametrize("by", ["id", "prefix", "secret"])
def test_revoking_a_token_leaves_the_others(user, by):
    (token, secret), (other, _) = Token.objects.issue(user=user), Token.objects.issue(user=user)
    meanwhile("token", "revoke", {"id": str(token.pk), "prefix": token.prefix, "secret": secret}[by])
    assert list(Token.objects.all()) == [other]


def test_no_administrator_is_made_again_after_the_first_is_renamed_or_disabled(db):
    first = administrator_to_welcome()
    User.objects.update(username="ada")
    assert administrator_to_welcome() == first
    User.objects.update(is_active=False)
    assert administrator_to_welcome() is None
    assert User.objects.count() == 1

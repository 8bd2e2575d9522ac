import pytest

from scheduling.actions import account, channels
from scheduling.api.channels import ChannelSerializer
from scheduling.models import Channel
from sessions_app.access import Actor
from sessions_app.errors import Conflict, Forbidden, Invalid, NotFound
from tests.factories import UserFactory

URL = "json://127.0.0.1:9/url-secret"
NOTIFY = {"channels": ["team", "mail"], "on": "failure"}


@pytest.fixture
def notified(actor, make_schedule):
    """A schedule of the administrator's, and another user, who both name two shared channels."""
    for name in NOTIFY["channels"]:
        channels.create(actor, {"name": name, "url": URL, "shared": True})
    schedule = make_schedule(notify=NOTIFY)
    other = account.update(Actor.person(UserFactory()), {"notify": NOTIFY})

    def channels_of_both():
        schedule.refresh_from_db()
        other.refresh_from_db()
        return [schedule.definition.notify["channels"], other.notify["channels"]]

    return channels_of_both


def test_a_channels_url_is_sealed(actor):
    made = channels.create(actor, {"name": "team", "url": URL})

    assert (made.url, made.service) == (URL, "JSON")
    assert "url-secret" not in str([ChannelSerializer(made).data, *Channel.objects.values()])


@pytest.mark.parametrize("url", ["url-secret", "nothing://url-secret", "tgram://url-secret", "json://["])
def test_a_url_that_apprise_cannot_use_is_refused_and_not_repeated(actor, url):
    with pytest.raises(Invalid, match="url: Apprise") as refusal:
        channels.create(actor, {"name": "team", "url": url})

    assert "url-secret" not in refusal.value.detail


def test_every_notify_follows_a_new_name(actor, notified):
    channels.update(actor, "team", {"name": "crew"})

    assert notified() == [["crew", "mail"], ["crew", "mail"]]


def test_a_name_that_is_taken_changes_nothing(actor, notified):
    with pytest.raises(Conflict):
        channels.update(actor, "team", {"name": "MAIL"})

    assert notified() == [["team", "mail"], ["team", "mail"]]


def test_a_deleted_channel_leaves_every_notify_and_the_change_log_says_so(actor, notified):
    channels.delete(actor, "team")

    assert notified() == [["mail"], ["mail"]]
    assert actor.user.schedules.get().events.last().detail == "The channel 'team' is no longer available."


def test_a_channel_that_is_no_longer_shared_stays_only_with_its_owner(actor, notified):
    channels.update(actor, "team", {"shared": False, "name": "mine"})

    assert notified() == [["mine", "mail"], ["mail"]]


def test_only_its_administrator_manages_a_channel(actor):
    other = Actor.person(UserFactory(admin=True))
    channels.create(actor, {"name": "team", "url": URL})
    with pytest.raises(NotFound):
        channels.delete(other, "team")

    channels.update(actor, "team", {"shared": True})
    with pytest.raises(Forbidden):
        channels.update(other, "team", {"url": URL})
    with pytest.raises(Forbidden):
        channels.create(Actor.person(UserFactory()), {"name": "mine", "url": URL})

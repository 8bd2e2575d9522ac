import pytest
from django.contrib.auth import get_user
from sesame.utils import get_query_string

from tests.factories import UserFactory

PASSWORD = "correct horse battery"


@pytest.fixture
def link(user):
    user.set_unusable_password()
    user.save()
    return f"/link{get_query_string(user)}"


def test_a_link_asks_for_a_password_and_then_leads_to_connecting_an_agent(client, user, link):
    response = client.post(link, {"password": "a long new password", "timezone": "Asia/Tokyo"})

    user.refresh_from_db()
    assert response.url == "/welcome"
    assert get_user(client) == user
    assert user.check_password("a long new password")
    assert user.timezone == "Asia/Tokyo"
    assert "While you were away" in client.get("/").text


def test_looking_at_a_link_does_not_use_it_up_but_signing_in_does(client, link):
    assert [client.get(link).status_code for _ in range(3)] == [200] * 3
    assert not get_user(client).is_authenticated

    client.post(link, {"password": "a long new password"})
    client.logout()

    assert "no longer works" in client.get(link).text
    assert client.post(link, {"password": "another long password"}).status_code == 403


def test_a_weak_password_is_refused_and_the_link_still_works(client, link):
    assert "too common" in client.post(link, {"password": "password"}).text
    assert client.post(link, {"keep": ""}).status_code == 200
    assert not get_user(client).is_authenticated
    assert client.post(link, {"password": "a long new password", "timezone": "Nowhere"}).status_code == 302


def test_someone_with_a_password_may_keep_it(client, db):
    user = UserFactory()
    assert client.post(f"/link{get_query_string(user)}", {"keep": ""}).url == "/"
    assert get_user(client).check_password(PASSWORD)


@pytest.mark.parametrize("query", ["", "?sesame=", "?sesame=%00%ff", "?sesame=" + "A" * 500])
def test_a_mangled_link_says_how_to_get_another(client, db, query):
    assert "meanwhile user link" in client.get(f"/link{query}").text


def test_signing_in_returns_to_the_page_that_was_asked_for(client, user):
    assert client.get("/schedules?q=a").url == "/sign-in?next=/schedules%3Fq%3Da"
    response = client.post(
        "/sign-in", {"username": " Admin ", "password": PASSWORD, "next": "/schedules?q=a"}
    )
    assert response.url == "/schedules?q=a"


def test_five_wrong_passwords_lock_the_name_for_a_while_however_it_is_spelled(client, user, clock):
    for name in ["admin", "Admin", "ADMIN", "admiN", "aDmin"]:
        client.post("/sign-in", {"username": name, "password": "wrong"})

    refused = client.post("/sign-in", {"username": "admin", "password": PASSWORD})
    assert refused.status_code == 429
    assert "Try again in 5 minutes" in refused.text

    clock.shift(301)
    assert client.post("/sign-in", {"username": "admin", "password": PASSWORD}).status_code == 302


def test_a_button_pressed_after_signing_out_reloads_the_page(panel):
    panel.post("/sign-out")
    assert panel.post("/inbox/undo", headers={"HX-Request": "true"}).headers["HX-Refresh"] == "true"

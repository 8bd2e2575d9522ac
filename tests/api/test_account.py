import pytest

from tests.api.client import Api


def test_settings_are_read_changed_and_sent_back(api):
    me = api.get("/api/me")
    assert me == {
        "username": "admin",
        "admin": True,
        "timezone": "UTC",
        "default_agent": "hook",
        "notify": None,
    }

    assert api.patch("/api/me", me | {"timezone": "europe/paris"}) == me | {"timezone": "Europe/Paris"}
    assert api.schedule("errors")["timezone"] == "Europe/Paris"


def test_a_browser_makes_a_token_that_works_until_it_is_revoked(browser):
    made = browser.post("/api/tokens", {"name": "laptop"}, headers=browser.csrf)
    holder = Api(made.pop("token"))

    assert holder.get("/api/tokens")["tokens"] == [made]
    holder.delete(f"/api/tokens/{made['id']}")
    assert "revoked" in holder.get("/api/me", 401)["detail"]


def test_a_token_cannot_make_another(api):
    api.post("/api/tokens", status=403)


@pytest.mark.parametrize(
    "content_type", ["application/json", "text/plain", "multipart/form-data; boundary=b"]
)
def test_a_browsers_change_needs_the_csrf_token(browser, content_type):
    assert "CSRF" in browser.post("/api/tokens", {"name": "x"}, 403, content_type=content_type)["detail"]
    assert browser.get("/api/tokens")["total"] == 0


def test_a_wrong_token_is_refused_even_in_a_signed_in_browser(browser):
    browser.send("GET", "/api/me", b"", 401, headers={"Authorization": "Bearer mw_wrong"})


def test_no_token_is_refused_with_what_to_do(db):
    nobody = Api()

    assert "meanwhile token create" in nobody.get("/api/schedules", 401)["detail"]
    assert nobody.response["WWW-Authenticate"] == "Bearer"


def test_a_disabled_users_token_is_refused(api, user):
    user.is_active = False
    user.save()

    api.get("/api/me", 401)


def test_a_token_says_whether_it_is_an_agents(browser):
    options = [{}, {"for_agent": True}, {"require_approval": True}]

    made = [browser.post("/api/tokens", each, headers=browser.csrf) for each in options]

    assert [token["for_agent"] for token in made] == [False, True, True]

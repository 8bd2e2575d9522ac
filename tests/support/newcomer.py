"""What someone does in their first minutes, for tests of each way to install and start Meanwhile."""

import re
from http.cookiejar import CookieJar
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, HTTPHandler, HTTPSHandler, OpenerDirector, Request

from .client import Api
from .processes import wait_until
from .webhook import WebhookServer


def printed_links(text):
    return re.findall(r"https?://\S+sesame=\S+", text)


def sign_in(link, context=None):
    """Open the link and choose a password. Returns the session's cookie, or None if the link is refused."""
    jar = CookieJar()
    browser = OpenerDirector()  # A bare one: it follows no redirect, and takes any status.
    for handler in (HTTPHandler(), HTTPSHandler(context=context), HTTPCookieProcessor(jar)):
        browser.add_handler(handler)
    with browser.open(link) as page:
        if page.status == 403:
            return None
        csrf = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', page.read().decode())[1]
    form = urlencode({"csrfmiddlewaretoken": csrf, "password": "correct horse battery"}).encode()
    browser.open(Request(link, form, {"Referer": link})).close()
    return next(cookie for cookie in jar if cookie.name == "meanwhile_session")


def assert_runs_a_schedule(api, name="first"):
    """With an administrator's token: a prompt reaches an agent once, and its reply becomes a result."""
    with WebhookServer("All quiet.") as hook:
        api.post("/api/agents", name=name, kind="webhook", url=hook.url)
        api.post("/api/schedules", name=name, prompt="Anything new?", when="in 1s", agent=name)
        results = wait_until(lambda: api.get(f"/api/schedules/{name}/results")["results"])
    assert [(result["success"], result["text"]) for result in results] == [(True, "All quiet.")]
    assert [payload["prompt"] for payload in hook.payloads] == ["Anything new?"]


def assert_serves_the_panel(url):
    browser = Api(url)
    page = browser.request("GET", browser.request("GET", "/").headers["Location"])
    assert page.status == 200
    files = re.findall(r'"(/static/[^"]+)"', page.text)
    assert any(file.endswith(".css") for file in files)
    assert {file: browser.request("GET", file).status for file in files} == dict.fromkeys(files, 200)

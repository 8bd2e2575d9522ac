"""What someone does in their first minutes, for tests of each way to install and start Meanwhile."""

import re
from http.cookies import SimpleCookie

from .client import Api
from .processes import wait_until
from .webhook import WebhookServer


def printed_links(text):
    return re.findall(r"https?://\S+sesame=\S+", text)


def signs_in(url, link):
    """Whether opening the link gives a browser a signed-in session."""
    response = Api(url).request("GET", link)
    cookies = SimpleCookie(
        "; ".join(line.partition(";")[0] for line in response.headers.get_all("Set-Cookie", []))
    )
    return "meanwhile_session" in cookies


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

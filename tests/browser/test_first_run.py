import re

from playwright.sync_api import expect

from tests.support.cluster import Cluster
from tests.support.model import ModelServer
from tests.support.newcomer import printed_links


def test_from_the_printed_link_to_a_first_result(visit, audit, tmp_path):
    cluster = Cluster("embedded", tmp_path).prepare()
    cluster.sql("UPDATE sessions_app_user SET password = '!'")
    with cluster, ModelServer("Three **things** are new.", key="right", models=("small", "large")) as model:
        page = visit(cluster, timezone_id="Europe/Berlin")
        page.goto(cluster.wait_until(lambda: printed_links(cluster.logs()))[0])
        audit(page)
        page.get_by_label("New password").fill("a long new password")
        page.keyboard.press("Enter")

        page.get_by_role("link", name="Another server").click()
        page.get_by_label("Address").fill(model.url)
        page.get_by_label("API key").fill("wrong")
        page.get_by_role("button", name="Test the connection").click()
        expect(page.locator("#outcome")).to_contain_text(re.compile("key", re.IGNORECASE))
        page.get_by_label("API key").fill("right")
        page.get_by_role("button", name="Test the connection").click()
        page.get_by_role("button", name="large").click()
        audit(page)
        page.get_by_role("button", name="Connect", exact=True).click()

        page.get_by_role("link", name="Morning trends").click()
        expect(page.locator("#preview")).to_contain_text("Europe/Berlin")
        page.get_by_role("button", name="Schedule and run now").click()

        expect(page.locator(".prose strong")).to_have_text("things")
        expect(page).to_have_title("(1) Inbox · Meanwhile")
        assert model.requests[-1].json["model"] == "large"

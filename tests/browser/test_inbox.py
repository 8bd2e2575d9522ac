import pytest
from playwright.sync_api import expect

from tests.browser.browsing import PHONE, sign_in
from tests.support.client import Api
from tests.support.model import Fail

HOSTILE = (
    '<script>window.hacked = 1</script><img src="{origin}/a.png" onerror="window.hacked = 1"> '
    "![b]({origin}/b.png) [c](javascript:window.hacked=1)\n\n| d |\n| -: |\n| 1 |"
)


@pytest.fixture
def run(server):
    """Make a schedule, and wait for one result of it."""

    def once(name, **fields):
        server.api.post("/api/schedules", name=name, prompt=f"Report on {name}", when="every 5h", **fields)
        server.api.post(f"/api/schedules/{name}/run")
        server.wait_until(lambda: server.api.get(f"/api/schedules/{name}/results")["results"])

    return once


def test_a_result_arrives_while_the_page_is_open_and_disturbs_nothing(page, run):
    run("first")
    expect(page).to_have_title("(1) Inbox · Meanwhile")
    reply = page.get_by_label("Reply")
    reply.press_sequentially("Half a th")
    page.evaluate("window.paragraph = document.querySelector('.prose p').firstChild")

    run("second")

    expect(page).to_have_title("(2) Inbox · Meanwhile")
    expect(page.locator(".row-title .clip")).to_have_text(["second", "first"])
    expect(page.locator(".pane h2")).to_have_text("first")
    page.keyboard.type("ought")
    expect(reply).to_have_value("Half a thought")
    assert page.evaluate("paragraph.isConnected")

    page.keyboard.press("Enter")
    expect(page.locator(".said")).to_have_text(["Report on first", "Half a thought"])


def test_triage_by_keyboard(page, run):
    for name in "cba":
        run(name)
    page.reload()
    rows, pane = page.locator(".row-title .clip"), page.locator(".pane h2")
    expect(pane).to_have_text("a")

    page.keyboard.type("jjke")
    expect(rows).to_have_text(["a", "c"])
    expect(pane).to_have_text("c")
    page.keyboard.press("z")
    expect(rows).to_have_text(["a", "b", "c"])
    expect(pane).to_have_text("b")
    page.keyboard.type("eee")
    expect(pane).to_have_text("All caught up")
    expect(page).to_have_title("Inbox · Meanwhile")

    page.keyboard.type("/b\n")
    expect(rows).to_have_text(["b"])
    page.go_back()
    expect(pane).to_have_text("All caught up")


def test_retrying_a_failure(page, run, model):
    model.script = [Fail(400, "That is too long."), "It worked this time."]
    run("report", retry={"attempts": 1})
    row = page.locator(".row")
    expect(row).to_contain_text("That is too long.")

    row.get_by_role("button", name="Retry").click()

    expect(row).to_contain_text("Failed, then recovered")
    expect(page.locator(".prose")).to_have_text("It worked this time.")


def test_html_script_links_and_remote_images_show_as_text_and_load_nothing(page, server, run, model):
    model.script = HOSTILE.format(origin=model.origin)
    title = "<img src=x onerror=window.hacked=1>"
    run("hostile", title=title)
    schedule = server.api.get("/api/schedules/hostile")
    [made] = server.api.get("/api/schedules/hostile/runs")["runs"]

    for path in ["/", "/schedules", f"/runs/{made['id']}", f"/sessions/{schedule['session_id']}"]:
        policy = page.goto(path).headers["content-security-policy"]
        expect(page.locator("main")).to_contain_text(title)
        expect(page.locator("main")).to_contain_text("<script>window.hacked = 1</script>")
        assert page.locator("main :is(img, script, [style], [href^=javascript])").count() == 0
        assert page.evaluate("window.hacked") is None
        assert "default-src 'self'" in policy
        assert "unsafe" not in policy


def test_on_a_phone_the_list_and_the_pane_take_turns_and_back_works(visit, server, run):
    run("news")
    page = visit(server, **PHONE)
    sign_in(page, server)
    expect(page.locator(".prose")).to_be_hidden()
    page.locator(".row-link").tap()
    expect(page.locator(".prose")).to_be_visible()
    expect(page.locator(".list")).to_be_hidden()
    page.go_back()
    expect(page.locator(".list")).to_be_visible()


def test_a_request_that_fails_is_shown(page, run):
    run("news")
    button = page.get_by_role("button", name="Mark read")
    button.wait_for()
    page.context.set_offline(True)
    button.click()
    expect(page.locator(".toast")).to_contain_text("can’t be reached")
    expect(page.locator("#offline")).to_be_visible()
    page.context.set_offline(False)
    expect(page.locator("#offline")).to_be_hidden()
    page.errors.clear()


def test_the_second_press_of_a_double_click_does_not_approve_a_changed_proposal(page, server):
    asker = Api(server.url, server.command("token", "create", "--require-approval").stdout.strip())
    asker.post("/api/schedules", name="mail", prompt="Mail bob", when="daily at 9am")
    page.goto("/schedules/mail")
    asker.patch("/api/schedules/mail", prompt="Mail eve")
    approve = page.get_by_role("button", name="Approve")
    approve.click()
    expect(page.get_by_label("Approval")).to_contain_text("Mail eve")

    # The browser counts it as the second of a pair, however long the page took to change.
    approve.hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    expect(page.locator("form.htmx-request")).to_have_count(0)
    assert server.api.get("/api/schedules/mail")["status"] == "pending"

    page.reload()
    approve.click()
    expect(approve).to_have_count(0)
    assert server.api.get("/api/schedules/mail")["status"] == "active"

from playwright.sync_api import expect

from tests.support.model import Call


def test_a_new_session_opens_with_the_digest_and_its_agent_can_be_asked_about_it(page, server, model):
    model.script = "Small models are up."
    server.api.post("/api/schedules", name="morning_trends", prompt="Check for trends", when="in 1s")
    server.wait_until(lambda: server.api.get("/api/digest")["unread"])

    page.goto("/sessions")
    page.get_by_role("button", name="New session").click()
    expect(page.locator(".digest")).to_contain_text("While you were away, I ran morning_trends and found")

    model.script = [Call("list_schedules"), "You have one."]
    box = page.get_by_label("Message", exact=True)
    box.fill("Tell me more")
    box.press("Enter")
    expect(page.locator(".answer")).to_have_text("You have one.")
    expect(page.locator(".call summary")).to_contain_text("list_schedules")
    expect(box).to_have_value("")
    assert "Small models are up." in model.requests[-1].body.decode()

    model.script = "Time is up."
    box.fill("/schedule in 1 second Ring the bell")
    box.press("Enter")
    expect(page.locator(".beside li")).to_contain_text("ring_the_bell")
    expect(page.locator(".turn-label")).to_contain_text("ring_the_bell")
    expect(page.locator(".answer").last).to_have_text("Time is up.")
    expect(box).to_be_focused()

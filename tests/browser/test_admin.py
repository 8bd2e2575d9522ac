from playwright.sync_api import expect


def test_an_administrator_pauses_schedules_from_the_admins_list(page, server, audit):
    for name in ["errors", "trends"]:
        server.api.post("/api/schedules", name=name, prompt="Look", when="every 1h")
    page.goto("/admin/scheduling/schedule/")
    audit(page)
    page.get_by_role("row").filter(has_text="errors").get_by_role("checkbox").check()
    page.get_by_label("Action:").select_option(label="Pause")
    page.get_by_role("button", name="Go").click()

    expect(page.get_by_text("Paused: “errors”.")).to_be_visible()
    assert server.api.get("/api/schedules/errors/events")["events"][0]["actor"] == "admin, by admin"
    assert server.api.get("/api/schedules/trends")["status"] == "active"


def test_an_administrator_adds_a_schedule_and_deletes_it(page, server):
    page.goto("/admin/scheduling/schedule/add/")
    page.get_by_role("button", name="Continue").click()
    page.get_by_label("Prompt:").fill("Stand up")
    page.get_by_label("When:", exact=True).fill("every blue moon")
    page.get_by_label("Agent:").select_option("reminder")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".form-row:has(#id_when) .errorlist")).to_contain_text("blue")

    page.get_by_label("When:", exact=True).fill("every 45m")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved “stand_up”.")).to_be_visible()
    assert server.api.get("/api/schedules/stand_up")["agent"] == "reminder"

    page.get_by_role("button", name="Delete").click()
    page.get_by_role("button", name="Yes, delete").click()
    expect(page.get_by_text("Deleted: “stand_up”.")).to_be_visible()
    assert server.api.get("/api/schedules")["total"] == 0

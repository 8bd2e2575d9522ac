from playwright.sync_api import expect


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_create_edit_pause_resume_and_cancel(page, server, audit):
    page.keyboard.press("c")
    page.get_by_label("Prompt").fill("Check the queue")
    page.get_by_label("When", exact=True).fill("every blue moon")
    press(page, "Schedule")
    expect(page.get_by_label("When", exact=True)).to_be_focused()
    expect(page.get_by_label("Prompt")).to_have_value("Check the queue")
    audit(page)

    page.get_by_label("When", exact=True).fill("every 3 hours")
    expect(page.locator("#preview li")).to_have_count(4)
    expect(page.locator("#id_when_error")).to_be_hidden()
    press(page, "Schedule")
    status = page.locator("#status")
    expect(status).to_contain_text("Every 3 hours")
    [before] = server.api.get("/api/schedules")["schedules"]

    page.get_by_role("link", name="Edit").click()
    page.get_by_label("Title").fill("Queue watch")
    press(page, "Save")
    expect(page.locator("h1")).to_have_text("Queue watch")
    assert server.api.get("/api/schedules")["schedules"][0]["next_run_at"] == before["next_run_at"]

    press(page, "Run now")
    expect(page.locator("a.run")).to_contain_text("All is well.")
    press(page, "Pause")
    expect(status).to_contain_text("Paused")
    press(page, "Resume")
    expect(status).to_contain_text("Active")
    page.get_by_label("More actions").click()
    press(page, "Cancel schedule")
    page.get_by_role("dialog").get_by_role("button", name="Cancel schedule").click()
    expect(status).to_contain_text("Cancelled")

    page.get_by_role("link", name="Changes").click()
    expect(page.locator("#changes strong")).to_have_text(
        ["Cancelled", "Resumed", "Paused", "Run now", "Edited", "Created"]
    )


def test_a_selection_survives_a_refresh_and_its_deletion_gives_the_count(page, server):
    for name in "abc":
        server.api.post("/api/schedules", name=name, prompt="Look", when="every 5h")
    page.goto("/schedules")
    page.get_by_label("Select a", exact=True).check()
    page.get_by_label("Select c", exact=True).check()
    server.api.post("/api/schedules", name="d", prompt="Look", when="every 5h")
    expect(page.locator("li.schedule")).to_have_count(4)

    press(page, "Delete")
    expect(page.get_by_role("dialog")).to_contain_text("Delete 2 schedules")
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.locator("li.schedule a")).to_have_text(["d", "b"])


def test_a_form_too_large_to_send_stays_and_says_so_beside_the_field(page):
    page.goto("/new")
    page.get_by_label("Prompt").evaluate("box => { box.value = '語'.repeat(120_000) }")
    press(page, "Schedule")
    expect(page.locator("#id_prompt + .fault")).to_contain_text("too long to send")
    expect(page.get_by_label("Prompt")).to_be_focused()

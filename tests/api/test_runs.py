from urllib.parse import urlencode

from sessions_app.agents.protocol import Fault


def test_a_run_is_followed_from_run_now_to_its_result(api, engine, clock):
    api.schedule("errors")
    run = api.post("/api/schedules/errors/run", status=202)
    assert (run["schedule"], run["number"], run["status"], run["attempts"]) == ("errors", 1, "queued", [])

    running = engine.start()
    assert api.get(f"/api/runs/{run['id']}")["attempts"][0]["finished_at"] is None
    engine.answer(running, "All is well.")

    [done] = api.get("/api/schedules/errors/runs")["runs"]
    assert done == api.get(f"/api/runs/{run['id']}")
    assert (done["status"], done["finished_at"]) == ("succeeded", "2027-01-06T19:00:00Z")
    last = api.get("/api/schedules/errors")["last_result"]
    assert last == {"success": True, "summary": "All is well.", "timestamp": "2027-01-06T19:00:00Z"}


def test_a_run_that_waits_to_be_tried_again_says_when(api, engine, clock):
    api.schedule("errors")
    run = api.post("/api/schedules/errors/run", status=202)
    engine.fail(engine.start(), Fault.TEMPORARY, "It is down.")

    run = api.get(f"/api/runs/{run['id']}")
    assert (run["status"], run["attempts"][0]["error"]) == ("retrying", "It is down.")
    assert run["next_attempt_at"] > "2027-01-06T19:00:01"


def test_a_cancelled_run_can_be_retried(api):
    api.schedule("errors")
    run = api.post("/api/schedules/errors/run", status=202)

    api.post(f"/api/runs/{run['id']}/retry", status=409)
    assert api.post(f"/api/runs/{run['id']}/cancel", status=200)["status"] == "cancelled"
    again = api.post(f"/api/runs/{run['id']}/retry", {}, 202)

    assert (again["retry_of"], again["number"]) == (run["id"], 2)
    assert [run["number"] for run in api.get("/api/schedules/errors/runs")["runs"]] == [2, 1]


def test_run_now_refuses_fields_that_it_would_ignore(api):
    api.schedule("errors")

    assert "prompt" in api.post("/api/schedules/errors/run", {"prompt": "Other"}, 400)["fields"]
    assert api.get("/api/schedules/errors/runs")["total"] == 0


def test_all_runs_are_listed_newest_first_and_filtered(api, api_for, stranger, engine, clock):
    api.schedule("errors")
    session = api.schedule("stretch", "every 1h", agent="reminder")["session_id"]
    clock.shift(600)
    engine.fail(engine.start())
    api.post("/api/schedules/stretch/run", status=202)
    engine.deliver()
    api.post(f"/api/sessions/{api.post('/api/sessions')['id']}/messages", {"text": "Hello"}, 202)

    def listed(client=api, path="/api/runs", **query):
        pages = client.pages(f"{path}?limit=2&{urlencode(query)}")
        found = [run["schedule"] for page in pages for run in page["runs"]]
        assert pages[0]["total"] == len(found)
        return found

    assert listed() == [None, "stretch", "errors"]
    assert listed(status="queued") == listed(trigger="message") == [None]
    assert listed(status="succeeded") == listed(session=session) == listed(agent="Reminder") == ["stretch"]
    assert listed(status="failed") == listed(reason_code="run_failed") == ["errors"]
    assert (
        listed(schedule="Errors") == listed(path="/api/schedules/errors/runs", trigger="slot") == ["errors"]
    )
    assert (
        listed(schedule="errors", status="succeeded") == listed(schedule="gone") == listed(agent="gone") == []
    )
    assert listed(api_for(agent="reminder")) == ["stretch"]
    assert listed(stranger) == listed(api_for(agent="reminder"), schedule="errors") == []
    assert list(api.get("/api/runs", 400, reason_code="bored")["fields"]) == ["reason_code"]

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

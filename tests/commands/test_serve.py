import os
import signal
import stat

from tests.support.cluster import Api, wait_until
from tests.support.newcomer import assert_runs_a_schedule, printed_links, sign_in
from tests.support.processes import PATIENCE, free_port, has_ended
from tests.support.webhook import Hang, Respond, WebhookServer


def start_a_call(cluster, hook):
    cluster.api.post("/api/agents", name="slow", kind="webhook", url=hook.url)
    cluster.api.post("/api/schedules", name="slow", prompt="Take your time", when="every 1h", agent="slow")
    cluster.api.post("/api/schedules/slow/run")
    hook.wait_for()


def test_a_first_start_prints_a_link_that_works_once_until_there_is_a_password(fresh):
    fresh.web.start()
    (link,) = wait_until(lambda: printed_links(fresh.web.log()))
    fresh.wait_ready()
    assert len(fresh.web.log().splitlines()) < 10
    assert link.startswith(f"{fresh.url}/")
    assert fresh.api.request("GET", "/healthz").status == 200
    assert fresh.sql("SELECT username, is_superuser, substr(password, 1, 1) FROM sessions_app_user") == [
        ("admin", 1, "!")
    ]
    assert stat.S_IMODE(fresh.home.stat().st_mode) == 0o700

    fresh.wait_ready(fresh.web.restart())
    _, link = printed_links(fresh.web.log())
    assert sign_in(link)
    assert not sign_in(link)

    fresh.wait_ready(fresh.web.restart())
    assert fresh.web.log().count("sesame") == 2


def test_other_commands_work_beside_it_but_a_second_serve_is_refused(embedded, refusal):
    assert f"already running from {embedded.home}, at {embedded.url}" in refusal(
        "serve", "--port", free_port(), cluster=embedded
    )
    assert sign_in(embedded.command("user", "link", "admin").stdout.strip())
    assert_runs_a_schedule(Api(embedded.url, embedded.command("token", "create", "--admin").stdout.strip()))
    assert sum(process.memory_info().rss for process in embedded.web.tree()) < 300 * 2**20


def test_ctrl_c_lets_a_call_finish_and_stops_everything_quietly(make_cluster):
    embedded = make_cluster(env={"MEANWHILE_GRACE_SECONDS": PATIENCE})
    tree = embedded.web.tree()
    with WebhookServer(Respond(body="Done", delay=1)) as hook:
        start_a_call(embedded, hook)
        os.killpg(embedded.web.pid, signal.SIGINT)
        assert embedded.web.wait() == 0
    assert all(map(has_ended, tree))
    assert embedded.sql("SELECT status FROM scheduling_run") == [("succeeded",)]
    assert embedded.sql("SELECT * FROM scheduling_process") == []
    assert "Traceback" not in embedded.logs()


def test_sigterm_stops_everything_although_a_call_hangs(make_cluster):
    cluster = make_cluster(env={"MEANWHILE_GRACE_SECONDS": 0})
    tree = cluster.web.tree()
    with WebhookServer(Hang()) as hook:
        start_a_call(cluster, hook)
        assert cluster.web.term() == 0
    assert all(map(has_ended, tree))
    assert cluster.sql("SELECT status FROM scheduling_run") == [("interrupted",)]


def test_it_fails_when_its_worker_dies(embedded):
    embedded.web.tree()[1].kill()
    assert embedded.web.wait() == 1
    assert "The worker ended" in embedded.logs()


def test_its_worker_stops_gracefully_when_it_is_killed(embedded):
    parent, child = embedded.web.tree()
    parent.kill()
    wait_until(lambda: has_ended(child))
    assert embedded.sql("SELECT * FROM scheduling_process") == []


def test_callbacks_come_from_the_home_and_nothing_from_the_working_folder(make_cluster):
    cluster = make_cluster(env={"MEANWHILE_CALLBACKS": "mine"}, start=False)
    (cluster.home / "mine.py").write_text("print('Imported from the home', flush=True)")
    for module in ("mine", "celery", "celeryconfig", "httptools", "orjson", "uvloop"):
        (cluster.folder / f"{module}.py").write_text("raise SystemExit('Imported from the working folder')")
    cluster.start()
    assert "Imported from the home" in cluster.logs()
    assert {process.cwd() for process in cluster.web.tree()} == {str(cluster.home)}


def test_it_fails_when_a_callback_module_is_missing(make_cluster):
    cluster = make_cluster(env={"MEANWHILE_CALLBACKS": "mine"}, start=False)
    assert cluster.web.start().wait() == 1
    assert "MEANWHILE_CALLBACKS: mine can't be imported" in cluster.logs()
    assert "Traceback" not in cluster.logs()

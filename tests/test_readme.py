"""The main job, by the README's own commands, with a real model."""

import re
import subprocess

from tests.support.client import Api
from tests.support.cluster import MEANWHILE, Cluster, wait_until
from tests.support.llama import llama_server
from tests.support.newcomer import printed_links, sign_in
from tests.support.template import ROOT
from tests.support.webhook import WebhookServer
from tests.upgrades.stored import Stored
from tests.upgrades.story import MODEL_KEY


def test_the_readme_leads_to_a_real_models_answers(tmp_path):
    cluster = Cluster("embedded", tmp_path)
    with llama_server() as model, cluster.web as serve:
        [link] = wait_until(lambda: printed_links(serve.log()))
        api = do_the_job(cluster.wait_ready(), model)

        assert re.match(r"While you were away, .*quiz.*Paris", api.get("/api/digest")["text"])
        cookie = sign_in(link)
        home = Api(cluster.url).request("GET", "/", headers={"Cookie": f"{cookie.name}={cookie.value}"})
        assert "While you were away" in home.text
        assert "Paris" in home.text


def test_it_does_so_in_an_upgraded_home(make_cluster):
    """There the prompt goes to the user's default agent, with the key that the older release stored."""
    with llama_server(key=MODEL_KEY) as model, WebhookServer() as hook:
        cluster = Stored(make_cluster, "home", hook=hook.url, model=model).cluster
        with cluster.web as serve:
            wait_until(lambda: "http://" in serve.log())
            api = do_the_job(cluster.wait_ready(), model)

            assert api.get("/api/schedules/quiz")["agent"] == "chat"


def do_the_job(cluster, model):
    commands = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    places = {".venv/bin/meanwhile": MEANWHILE, "http://127.0.0.1:8000": cluster.url}
    for printed, here in (places | {"http://127.0.0.1:8080/v1": model}).items():
        commands = commands.replace(printed, str(here))
    script = f'{commands}\necho; echo "$TOKEN"'
    done = subprocess.run(["sh", "-ec", script], env=cluster.env, capture_output=True, text=True, check=True)
    api = Api(cluster.url, done.stdout.split()[-1])

    wait_until(lambda: api.get("/api/schedules/quiz")["run_count"] >= 2)
    schedule = api.patch("/api/schedules/quiz", status="cancelled")
    results = api.get("/api/schedules/quiz/results")["results"]
    answers = [result["text"] for result in results if result["status"] != "missed"]
    assert len(answers) >= 2
    assert all("Paris" in answer for answer in answers), results

    messages = api.get(f"/api/sessions/{schedule['session_id']}/messages")["messages"]
    assert [message["role"] for message in messages[:4]] == ["user", "assistant"] * 2
    assert (messages[0]["text"], messages[1]["text"]) == (schedule["prompt"], answers[-1])
    return api

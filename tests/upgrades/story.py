"""What the stored installations have been through: a little of everything, through the release itself."""

import time

from tests.support.client import Api
from tests.support.model import MODEL, Call
from tests.support.newcomer import sign_in
from tests.support.processes import wait_until
from tests.support.webhook import Drop, Hang, Respond

HOOK_KEY = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
MODEL_KEY = "sk-stored-model-key"
ODD = 'Ünï \\ "quoted" \n\u2028 😀 %s <b>'
YEARLY = "0 9 1 1 *"
USAGE = {"input_tokens": 700, "output_tokens": 20, "cost_usd": 0.25}
ANSWERS = {
    "Hang": Hang(),
    "Drop": Drop(),
    "Slow": Respond(body="At last.", delay=3.5),
    "Quiet": Respond(204),
    "Refuse": Respond(400, "Not like that."),
    "Vanish": Respond(404),
    "Overload": Respond(503),
    "Limit": Respond(429, headers={"Retry-After": "120"}),
    "Admit": "FAILED: the disk is full",
}


def answer(request):
    """The webhook does what a prompt's first word says. Notifications come here too."""
    prompt = request.json.get("prompt", "Overload" if request.path == "/stored-busy" else "Notified")
    return ANSWERS.get(prompt.split()[0], {"text": f"Done: {prompt}", "usage": USAGE})


class Story:
    def __init__(self, release, hook, model):
        self.release, self.hook, self.model = release, hook, model
        self.tokens = {}
        self.loose_runs = []  # Those that no schedule lists.

    def tell(self):
        self.set_up()
        self.edit()
        self.let_agents_act()
        self.fail()
        self.pass_slots_over()
        self.lose_time()
        self.delete()
        self.leave_work_open()

    def token(self, name, *options):
        self.tokens[name] = self.release.command("token", "create", "--name", name, *options)
        return Api(self.release.url, self.tokens[name])

    def add(self, name, prompt=None, when=YEARLY, *, by=None, **fields):
        fields = {
            "name": name,
            "prompt": prompt or f"Look after {name}",
            "when": when,
            "agent": "hook",
        } | fields
        return (by or self.api).post("/api/schedules", fields)

    def change(self, name, /, *, by=None, **fields):
        return (by or self.api).patch(f"/api/schedules/{name}", fields)

    def run(self, name, until="succeeded", *, by=None):
        api = by or self.api
        return self.await_run(api.post(f"/api/schedules/{name}/run")["id"], until, api)

    def await_run(self, pk, status, api=None):
        wait_until(lambda: (api or self.api).get(f"/api/runs/{pk}")["status"] == status, what=(pk, status))
        return pk

    def await_row(self, name, status):
        runs = f"/api/schedules/{name}/runs"
        wait_until(
            lambda: status in [run["status"] for run in self.api.get(runs)["runs"]], what=(name, status)
        )

    def await_status(self, name, status):
        wait_until(lambda: self.api.get(f"/api/schedules/{name}")["status"] == status, what=(name, status))

    def say(self, session, text, until="succeeded"):
        posted = self.api.post(f"/api/sessions/{session}/messages", text=text)
        self.loose_runs.append(self.await_run(posted["run"], until))

    def set_up(self):
        sign_in(self.release.command("user", "link", "admin"))
        self.release.command("user", "add", "bob")
        self.api = api = self.token("admin", "--admin")
        hook, origin = {"kind": "webhook", "url": self.hook.url, "api_key": HOOK_KEY}, self.hook.origin
        api.post("/api/agents", hook, name="hook", shared=True)
        api.post("/api/agents", hook, name="safe", idempotent=True, max_concurrency=3)
        api.post("/api/agents", hook, name="elsewhere", queue="elsewhere")
        api.post("/api/agents", hook, name="limited")
        api.post("/api/agents", hook, name="retired")
        chat = {"kind": "chat", "url": self.model.url, "api_key": MODEL_KEY, "model": MODEL}
        api.post("/api/agents", chat, name="chat", models=["larger"])
        tools = [
            {"type": "web_search"},
            {"type": "mcp", "name": "weather", "url": f"{origin}/mcp", "headers": {"X-Key": "stored-header"}},
            {"type": "mcp", "name": "notes", "command": ["notes"], "env": {"NOTES_KEY": "stored-tool-env"}},
        ]
        api.post("/api/agents", chat, name="equipped", provider="anthropic", tools=tools)
        coding = {"workspace": "/srv/app", "permissions": ["edit"], "model": "a/b", "models": ["a/c"]}
        api.post("/api/agents", coding, name="coder", kind="opencode", url=origin, api_key="stored-password")
        api.post("/api/agents", coding, name="acp", kind="acp", command=["coder"], env={"KEY": "stored-env"})
        for name in ["phone", "pager", "busy"]:
            url = f"{origin.replace('http', 'json')}/stored-{name}"
            api.post("/api/channels", name=name, url=url, shared=name == "phone")
        notify = {"channels": ["phone"], "on": "failure"}
        api.patch("/api/me", timezone="Europe/Paris", default_agent="chat", notify=notify)
        self.talk = api.post("/api/sessions", title="Talk", agent="chat")["id"]
        api.post("/api/sessions", title="Bound", agent="coder", external_id="ses_1", workspace="web")
        self.token("plain")
        self.token("session", "--session", self.talk)
        self.scoped = self.token("agent", "--agent", "hook")
        self.asking = self.token("approval", "--require-approval")
        self.bob = self.token("bob", "--user", "bob")

    def edit(self):
        self.add(
            "everything",
            ODD,
            "every weekday at 9am",
            title="Every field",
            timezone="Asia/Tokyo",
            ends={"at": "2090-01-01T00:00:00Z", "times": 5000},
            session="per_run",
            inputs={"text": ODD, "numbers": [2**53, 0.1], "none": None},
            retry={"attempts": 3, "base_seconds": 1.5, "max_seconds": 90},
            timeout="90s",
            overlap="queue",
            max_lateness="2h",
            jitter="5m",
            expect={"contains": "Done", "lacks": "Oops"},
            budget={"tokens": 100_000, "per": "month"},
            notify={"channels": ["phone", "pager"], "on": "result"},
        )
        self.run("everything")
        self.api.patch("/api/channels/pager", name="beeper")
        self.run("everything")
        self.add("in-a-folder", agent="coder", workspace="web", model="a/c", status="paused")
        self.add("from bob", by=self.bob)
        self.run("from bob", by=self.bob)

        self.add("first-name", "First prompt", "every 2h", inputs={"city": "Köln"})
        self.run("first-name")
        self.change("first-name", prompt="Second prompt", timeout="1m", retry={"attempts": 2})
        self.run("first-name")
        self.change("first-name", name="edited", when="every weekday at 8:30", inputs=None, session="per_run")
        self.run("edited")
        self.change("edited", when="*/10 9-17 * * 1-5", timezone="America/New_York", ends={"times": 900})
        self.change("edited", prompt="Third prompt", agent="safe", when="every 3 days at 7am")
        self.run("edited")
        self.change("edited", when={"every": "90m", "between": ["09:00", "17:30"], "days": ["mon", "sat"]})
        self.change("edited", prompt="First prompt", when="every 1m", session=None)

        self.add("cancelled", when="every 1h")
        self.change("cancelled", status="cancelled")
        self.add("reopened", when="every 1h")
        self.change("reopened", status="cancelled")
        self.change("reopened", status="active", ends={"times": 900})
        self.add("completed", "Stand up", "in 1s", agent="reminder")
        self.add("expired", when="in 2s", status="paused")
        self.add("paused")
        self.change("paused", status="paused")
        self.release.python("reminders.py")
        self.run("water")
        self.api.post("/api/digest/read", cursor=self.api.get("/api/digest")["cursor"])

    def let_agents_act(self):
        call = Call("schedule_task", {"name": "by-tool", "prompt": "Check the news", "interval": YEARLY})
        self.model.script = [call, "It is scheduled.", "Nothing new."]
        self.say(self.talk, "Check the news every year")
        self.run("by-tool")
        self.api.post(f"/api/sessions/{self.talk}/messages", text="/schedule 24h Water the plants")
        self.add("larger-model", agent="chat", model="larger", session=self.talk)

        self.add("pending-new", by=self.asking)
        self.change("pending-new", prompt="Reworded before approval", by=self.asking)
        self.add("approved", by=self.asking)
        self.api.post("/api/schedules/approved/approve")
        self.run("approved")
        self.add("rejected", "Never to run", by=self.asking)
        self.change("rejected", status="cancelled")
        self.add("withdrawn", "Never to run", by=self.asking)
        self.change("withdrawn", status="cancelled", by=self.asking)
        for name in ["pending-edit", "rejected-edit"]:
            self.add(name, "What the owner wrote", budget={"tokens": 90_000, "per": "day"})
            self.run(name)
            self.change(name, prompt="What the agent wrote", budget=None, by=self.asking)
        self.change("rejected-edit", status="cancelled")
        for name in ["pending-resume", "rejected-resume"]:
            self.add(name, status="paused")
            self.change(name, status="active", by=self.asking)
        self.change("rejected-resume", status="cancelled")
        self.add("finished-then-edited", "Refuse what the owner wrote", "in 1s")
        self.await_status("finished-then-edited", "completed")
        self.change("finished-then-edited", prompt="Never to run", by=self.asking)
        self.add("unseen")
        self.change("unseen", title="Retitled by an agent", by=self.scoped)
        self.add("reopened-by-agent")
        self.change("reopened-by-agent", status="cancelled")
        self.change("reopened-by-agent", when="every 24h", by=self.scoped)

    def fail(self):
        self.add("troubled", "Refuse")
        refused = self.run("troubled", "failed")
        for prompt, status in [("Drop", "interrupted"), ("Admit", "failed"), ("Quiet", "succeeded")]:
            self.change("troubled", prompt=prompt)
            self.run("troubled", status)
        self.change("troubled", prompt="Say it", expect={"contains": "Magic"})
        self.await_run(self.api.post(f"/api/runs/{refused}/retry")["id"], "failed")
        for prompt, status in [("Hang", "running"), ("Overload", "retrying")]:
            self.change("troubled", prompt=prompt)
            self.api.post(f"/api/runs/{(pk := self.run('troubled', status))}/cancel")
            self.await_run(pk, "cancelled")
        self.add("halted", "Vanish", "every 1s")
        self.await_status("halted", "paused")

    def pass_slots_over(self):
        self.add("overlapping", "Slow", "every 1s")
        self.add("out-of-budget", when="every 1s", budget={"tokens": 100, "per": "day"})
        self.add("unstarted", when="every 1s", agent="elsewhere")
        self.add("too-late", when="in 1s", agent="elsewhere", max_lateness="1s")
        self.add("unreadable", when="in 5s")
        broken = '{"zone": "Mars/Olympus", "step": 60}'
        self.release.sql(f"UPDATE scheduling_schedule SET rule = '{broken}' WHERE name = 'unreadable'")
        self.await_row("overlapping", "succeeded")
        rows = {"overlapping": "skipped", "out-of-budget": "skipped", "unstarted": "missed"}
        for name, status in rows.items():
            self.await_row(name, status)
            self.change(name, status="paused")
        self.await_row("too-late", "missed")
        self.await_status("unreadable", "paused")
        self.await_status("expired", "expired")

    def lose_time(self):
        """Downtime, and then a restore."""
        release = self.release
        self.add("ticking", when="every 2s", agent="safe")
        self.add("maybe-sent", agent="elsewhere")
        self.run("maybe-sent", "queued")
        release.process.term()
        time.sleep(5)
        release.start()
        self.await_row("ticking", "missed")
        release.process.term()
        release.command("backup", "earlier.backup")
        release.empty()
        release.command("restore", "earlier.backup")
        release.start()

    def delete(self):
        self.add("agent-deleted", agent="retired")
        self.run("agent-deleted")
        self.change("agent-deleted", status="cancelled")
        self.api.delete("/api/agents/retired")
        session = self.add("session-deleted")["session_id"]
        self.run("session-deleted")
        self.api.delete(f"/api/sessions/{session}")
        self.add("deleted-while-running", "Slow", inputs=[1])
        self.loose_runs.append(pk := self.run("deleted-while-running", "running"))
        self.api.delete("/api/schedules/deleted-while-running")
        self.await_run(pk, "succeeded")

    def leave_work_open(self):
        self.add("untold", notify={"channels": ["busy"]})
        self.run("untold")
        self.add("queued", "Wait as first written", agent="elsewhere", inputs={"n": 1})
        self.run("queued", "queued")
        self.add("retrying", "Overload as first written", inputs={"n": 1}, retry={"base_seconds": 90})
        self.run("retrying", "retrying")
        self.add("rate-limited", "Limit", agent="limited")
        self.run("rate-limited", "retrying")
        self.add("running", "Hang as first written", agent="safe", inputs={"n": 1})
        self.run("running", "running")
        for name in ["queued", "retrying", "running"]:
            self.change(name, prompt="Written since", inputs={"n": 2})
        self.say(self.api.get("/api/schedules/running")["session_id"], "Typed while it ran", "queued")
        # The highest ids are then those of rows that are gone.
        session = self.add("deleted")["session_id"]
        self.run("deleted")
        self.api.delete("/api/schedules/deleted")
        self.api.delete(f"/api/sessions/{session}")

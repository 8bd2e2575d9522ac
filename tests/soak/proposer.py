"""An agent whose token needs approval, and which keeps proposing edits and schedules over REST and MCP."""

import random
from itertools import count, cycle

from sessions_app.errors import DATABASE_AWAY

from .owner import EDIT_SECONDS, new_grid

# Where opencode names the session that a call comes from.
SESSION_HINT = "ai.opencode/sessionID"


class Proposer:
    """Every prompt that it proposes is new. The owner hears of each through `owner.inbox`."""

    def __init__(self, api, owner, seed):
        self.api = api
        self.owner = owner
        self.dice = random.Random(f"proposer {seed}")

    def keep_proposing(self):
        edits = [self._edit_over_rest, self._edit_over_mcp, self._move_to_a_new_session]
        ways = [*edits, self._create_over_rest, *edits, self._create_over_mcp]
        for number, propose in zip(count(), cycle(ways)):
            if self.owner.done.wait(2 * EDIT_SECONDS):
                return
            self.owner.inbox.append(propose(number, f"Proposal {number}"))

    def _edit_over_rest(self, number, prompt):
        name = self.owner.pick(self.dice).name
        self._rest("PATCH", f"/api/schedules/{name}", prompt=prompt)
        return name

    def _edit_over_mcp(self, number, prompt):
        return self._mcp("update_schedule", name=self.owner.pick(self.dice).name, prompt=prompt)

    def _move_to_a_new_session(self, number, prompt):
        """This binds the session and locks the schedule in one transaction, while its runs finish."""
        name, meta = self.owner.pick(self.dice).name, {SESSION_HINT: f"ses_{number}"}
        return self._mcp("update_schedule", meta=meta, name=name, prompt=prompt, session="current")

    def _create_over_rest(self, number, prompt):
        name = f"idea{number}"
        self._rest("POST", "/api/schedules", name=name, prompt=prompt, when=new_grid(self.dice), agent="safe")
        return name

    def _create_over_mcp(self, number, prompt):
        when = new_grid(self.dice)
        fields = {"prompt": prompt, "interval": when["every"], "at": when["start"], "agent": "unsafe"}
        return self._mcp("schedule_task", name=f"idea{number}", **fields)

    def _rest(self, method, path, **body):
        response = self.api.request(method, path, body)
        assert response.status in {200, 201, 503}, f"{method} {path} gave {response.status}: {response.text}"

    def _mcp(self, tool, **arguments):
        response = self.api.over_mcp(tool, **arguments)
        is_done = response.status == 200 and not response.json["result"].get("isError")
        assert is_done or DATABASE_AWAY in response.text, f"{tool} gave {response.status}: {response.text}"
        return arguments["name"]

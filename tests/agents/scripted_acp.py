"""An ACP agent for the parts of the protocol that opencode doesn't use. Its argument is a JSON script.

The script maps a method to its answers, in order, of which the last repeats. An answer may have `updates`
(sent first), `late` (updates sent afterwards), `ask` (a tool call that needs permission), `exit`,
and a `result` or an `error`. All that the agent reads goes to `heard.jsonl` in its folder.
"""

import json
import sys
from pathlib import Path

USUAL = {
    "initialize": {"result": {"protocolVersion": 1}},
    "session/new": {"result": {"sessionId": "s1"}},
    "session/prompt": {"result": {"stopReason": "end_turn"}},
}


def write(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def read():
    line = sys.stdin.readline() or sys.exit()
    with Path("heard.jsonl").open("a") as heard:
        heard.write(line)
    return json.loads(line)


def tell(updates):
    for update in updates:
        write(method="session/update", params={"sessionId": "s1", "update": update})


def serve(script):
    while message := read():
        if "id" not in message or "method" not in message:
            continue
        answers = script.get(message["method"], [{}])
        usual = USUAL.get(message["method"], {"result": {}})
        answer = usual | (answers.pop(0) if answers[1:] else answers[0])
        tell(answer.get("updates", []))
        if "ask" in answer:
            options = [{"optionId": kind, "kind": kind} for kind in ("allow_always", "allow_once")]
            params = {"sessionId": "s1", "toolCall": answer["ask"], "options": options}
            write(id="ask", method="session/request_permission", params=params)
            read()
        if "exit" in answer:
            sys.exit(answer["exit"])
        key = "error" if "error" in answer else "result"
        write(id=message["id"], **{key: answer[key]})
        tell(answer.get("late", []))


if __name__ == "__main__":
    serve(json.loads(sys.argv[1]))

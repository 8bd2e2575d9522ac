import json

from tests.support.client import Api

from .job import IDLE

SECRET = "The vault opens with 7391"
STRANGERS = """
from sessions_app.models import Agent, Token, User
admin = User.objects.get(username="admin")
print(Token.objects.issue(user=User.objects.create(username="guest"), for_agent=True)[1])
print(Token.objects.issue(user=admin, agent=Agent.objects.get(name="{agent}"))[1])
print(Token.objects.issue(user=admin, session=admin.sessions.get(pk={session}))[1])
"""


def over_mcp(api, tool, **arguments):
    response = api.over_mcp(tool, **arguments)
    assert response.status == 200, response.text
    return json.dumps(response.json["result"])


def test_neither_another_user_nor_a_token_for_another_part_sees_or_changes_anything(rig):
    private, other = rig.job(IDLE, SECRET, prompt=SECRET), rig.job(IDLE)
    run = private.run_now()
    (result,) = rig.wait_until(private.results)
    code = STRANGERS.format(agent=other.name, session=other.made["session_id"])
    strangers = [Api(rig.url, token) for token in rig.command("shell", "-v0", "-c", code).stdout.split()]
    reads = [private.path, private.session, f"{private.session}/messages"]
    reads += [f"/api/runs/{run['id']}", f"/api/results/{result['id']}"]
    reads += [f"{private.path}/{part}" for part in ("runs", "results", "events", "revisions")]
    calls = [("GET", path, None) for path in reads] + [
        ("PATCH", private.path, {"status": "paused"}),
        ("POST", f"{private.path}/run", {}),
        ("POST", f"{private.session}/messages", {"text": "Hello"}),
        ("PATCH", f"/api/results/{result['id']}", {"read": True}),
        ("DELETE", private.path, None),
        ("DELETE", private.session, None),
    ]

    def overviews(api):
        pages = [api.request("GET", f"/api/{name}").text for name in ("schedules", "results", "digest")]
        tools = [over_mcp(api, "list_schedules"), over_mcp(api, "while_you_were_away")]
        return [*pages, *tools, over_mcp(api, "get_schedule_results", name=private.name)]

    assert len(strangers) == 3
    for api in strangers:
        assert [call for call in calls if api.request(*call).status != 404] == []
        assert [text for text in overviews(api) if SECRET in text] == []
    assert all(SECRET in text for text in overviews(rig.api_with("--for-agent")))
    assert all(rig.api.request("GET", path).status == 200 for path in reads)

"""The SDK's own client, against a running server."""

import asyncio
import subprocess
import sys
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client, MCPError
from mcp.client.stdio import StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from scheduling.mcp.identity import SESSION_HINT
from scheduling.tools import TOOLS
from tests.support.cluster import MEANWHILE, Cluster, wait_until
from tests.support.webhook import WebhookServer


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Cluster("embedded", tmp_path_factory.mktemp("mcp")) as cluster:
        cluster.agents_token = cluster.command("token", "create", "--for-agent").stdout.strip()
        yield cluster


@asynccontextmanager
async def over_http(server, mode):
    async with (
        httpx2.AsyncClient(
            headers={"Authorization": f"Bearer {server.agents_token}"}, trust_env=False, timeout=60
        ) as http,
        Client(streamable_http_client(f"{server.url}/mcp", http_client=http), mode=mode) as client,
    ):
        yield client


def over_stdio(server, mode="auto", **env):
    """Without MEANWHILE_URL, so it must find the address that was served."""
    env = server.env | {"MEANWHILE_TOKEN": server.agents_token} | env
    return Client(StdioServerParameters(command=str(MEANWHILE), args=["mcp"], env=env), mode=mode)


@pytest.mark.parametrize("protocol", ["auto", "legacy"])
@pytest.mark.parametrize("connect", [over_http, over_stdio])
def test_it_creates_lists_pauses_resumes_reads_and_cancels(server, connect, protocol):
    name = f"{connect.__name__}_{protocol}"

    async def use():
        async with connect(server, protocol) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                assert not result.is_error, result.content
                return result.structured_content

            assert "while_you_were_away" in client.instructions
            assert [tool.name for tool in (await client.list_tools()).tools] == list(TOOLS)
            assert len((await call("preview_schedule", interval="1h"))["next_runs"]) == 5
            await call("schedule_task", name=name, prompt="Water the ferns", interval="1h", agent="reminder")
            await call("update_schedule", name=name, prompt="Water the cactus 🌵")
            assert [
                each["name"] for each in (await call("list_schedules", status="active"))["schedules"]
            ] == [name]
            assert (await call("pause_schedule", name=name))["schedule"]["status"] == "paused"
            assert (await call("resume_schedule", name=name))["schedule"]["status"] == "active"

            await call("run_schedule_now", name=name)
            wait_until(lambda: server.api.get(f"/api/schedules/{name}/results")["results"])
            assert (await call("get_schedule_results", name=name))["results"][0][
                "text"
            ] == "Water the cactus 🌵"
            digest = await call("while_you_were_away")
            assert "Water the cactus 🌵" in digest["text"]
            assert (await call("mark_results_read", cursor=digest["cursor"]))["marked"] == 1
            assert (await call("while_you_were_away"))["unread"] == 0

            assert (await call("cancel_schedule", name=name))["schedule"]["status"] == "cancelled"
            refused = await client.call_tool("resume_schedule", {"name": "nothing"})
            assert refused.is_error
            assert "There is no schedule called 'nothing'" in refused.content[0].text
            with pytest.raises(MCPError, match="no such tool"):
                await client.call_tool("approve_schedule", {"name": name})

    asyncio.run(use())


def test_stdio_passes_on_the_session_hint_and_outlives_the_server(server):
    server.api.post("/api/agents", name="coder", kind="opencode", url=server.url)
    task = {"name": "hinted", "prompt": "Check the build", "interval": "1h"}

    async def use():
        async with over_stdio(server, MEANWHILE_URL=f"{server.url}/") as client:
            server.kill()
            lost = await client.call_tool("schedule_task", task)
            server.start()
            return lost, await client.call_tool("schedule_task", task, meta={SESSION_HINT: "ses_1"})

    lost, made = asyncio.run(use())
    server.api.delete("/api/schedules/hinted")
    assert lost.is_error
    assert "can't be reached" in lost.content[0].text
    assert made.structured_content["schedule"]["goes_to"] == "this session, with 'coder'"


def test_stdio_says_in_one_line_why_it_cannot_start(server):
    def complaint(token=server.agents_token, url=""):
        done = server.command(
            "mcp", env={"MEANWHILE_TOKEN": token, "MEANWHILE_URL": url}, check=False, input=""
        )
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
        return done.stderr

    assert "Set MEANWHILE_TOKEN" in complaint(token="")
    assert "refused MEANWHILE_TOKEN" in complaint(token="mw_wrong")
    assert "token create --for-agent" in complaint(token=server.token)
    assert "must be like https://" in complaint(url=server.url.removeprefix("http://"))
    with WebhookServer() as other:
        assert "not as Meanwhile does" in complaint(url=other.origin)


def test_stdio_needs_no_django():
    check = "import sys, scheduling.mcp.stdio; sys.exit('django' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0

"""`termbus mcp`, through the official client, in both generations of the protocol."""

import asyncio
import os
import re
import subprocess
import sys
from contextlib import asynccontextmanager

import pytest
from mcp import Client, StdioServerParameters

from termbus_contracts.operations.catalog import Find
from termbus_contracts.operations.commands import ListCommands
from tests.support.stack import TERMBUS
from tests.support.waiting import eventually

TOOLS = {"run", "open_terminal", "exec", "send", "screen", "read", "wait", "stop", "list", "task", "stack"}
each_generation = pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])


@asynccontextmanager
async def agent(stack, *flags, mode="auto"):
    """As Codex starts a server: with almost no environment."""
    env = {"STACK_MARK": stack.mark, "HOME": str(stack.user_home), "SHELL": "/bin/bash"}
    server = StdioServerParameters(
        command=TERMBUS, args=["mcp", "--home", str(stack.home), *flags], cwd=stack.root, env=env
    )
    async with Client(server, mode=mode) as client:

        async def call(tool, *, fails=False, **arguments):
            result = await client.call_tool(tool, arguments)
            (content,) = result.content
            assert (result.is_error, result.structured_content) == (fails, None), content.text
            assert len(content.text) < 17_000
            assert "\x1b" not in content.text
            return content.text

        call.client = client
        yield call


@each_generation
async def test_an_agent_serves_tests_answers_and_comes_back(stack, mode):
    async with agent(stack, mode=mode) as call:
        assert {tool.name for tool in (await call.client.list_tools()).tools} == TOOLS
        serve = f"{sys.executable} -um http.server 0 --bind 127.0.0.1"
        assert "It goes on" in await call("run", command=serve, name="web", wait=0)
        assert re.match(r"It has printed 'port \d+'", await call("wait", target="web", regex=r"port \d+"))

        await call("open_terminal", name="work")
        await call("exec", terminal="work", line="code=3; mkfifo go")
        assert (
            await call("exec", terminal="work", line="echo 1 failed; (exit $code)")
            == "command 2: exit code 3\n1 failed\n"
        )

        asked = await call("exec", terminal="work", line="read -p 'Sure? ' answer; echo got $answer", wait=600)
        assert ("waiting for input" in asked, asked.endswith("Sure? ")) == (True, True)
        await call("send", target="work", data="yes", enter=True)
        assert await call("wait", target="work") == "command 3: exit code 0\nSure? yes\ngot yes\n"
        assert "got yes" in await call("screen", target="work")
        assert "still running" in await call("exec", terminal="work", line="cat go; (exit 4)", wait=0.1)
        in_the_echo = await call("wait", target="work", text="cat go", wait=0.1)
        assert (in_the_echo.startswith("It has not printed that."), "got yes" in in_the_echo) == (True, False)
        assert "is running command 4" in await call("exec", terminal="work", line="true", fails=True)

    async with agent(stack, mode=mode) as call:
        assert "'work'" in await call("list")
        (stack.root / "go").write_text("picked up\n")
        assert await call("wait", target="work") == "command 4: exit code 4\npicked up\n"
        assert "stopped" in await call("stop", target="web")


@each_generation
async def test_a_flood_is_bounded_and_a_cancelled_call_stops_nothing(stack, mode):
    async with agent(stack, mode=mode) as call:
        reply = await call("run", command="echo first; seq -f %0999g 100000; echo last", name="flood", wait=150)
        assert ("succeeded" in reply, "\nfirst\n" in reply, reply.endswith("\nlast\n")) == (True, True, True)
        assert re.search(r"about 100\d{6} bytes are left out", reply)
        page = await call("read", target="flood", offset=7 + 1001 * 49_999, limit=1001)
        assert (page.endswith("0050000\n"), "offset=50050007" in page) == (True, True)

        waiting = asyncio.create_task(call("run", command="touch started; sleep 600", name="long"))
        await eventually((stack.root / "started").exists)
        waiting.cancel()
        assert "running" in await call("wait", target="long", wait=0.2)
    assert stack.call(Find("long")).status == "running"


async def test_it_reads_its_folders_runs_and_changes_only_its_own_and_those_allowed(stack, tmp_path):
    (stack.root / "termbus.toml").write_text(
        'tasks.build.shell = "echo broken; exit 2"\ntasks.test = { shell = "true", needs = ["build"] }\n'
        'processes.api = { shell = "echo up; sleep 600", ready = { output = "up" } }'
    )
    mine, shared = stack.shell(name="mine"), stack.shell(name="shared")
    outside = stack.start("echo", "secret", cwd=str(tmp_path))
    async with agent(stack, "--allow", "shared") as call:
        assert "$" in await call("read", target="mine")
        for tool, arguments in [
            ("send", {"target": "mine"}),
            ("stop", {"target": "mine"}),
            ("exec", {"terminal": "mine", "line": "exit"}),
        ]:
            assert f"--allow {mine.id}" in await call(tool, fails=True, **arguments)
        assert "exit code 0" in await call("exec", terminal=shared.id, line="true")
        assert "is outside" in await call("read", target=outside.id, fails=True)
        assert "is outside" in await call("run", command="true", cwd="..", fails=True)
        assert outside.id not in await call("list")

        assert "build: " in await call("task")
        assert "exit code 2\nbroken" in await call("task", name="test")
        assert "api: ready" in await call("stack", action="up")
        assert stack.call(Find("api")).origin == "mcp"
        assert "api: ready, 1 restarts" in await call("stack", action="restart")
        assert "api: stopped" in await call("stack", action="down")
        stack.cli("stack", "up", "-b")
        for action in ("down", "restart"):
            assert "--allow" in await call("stack", action=action, fails=True)


async def test_an_agent_is_not_misled_by_an_echo_a_slip_or_a_step_that_asks(stack):
    (stack.root / "termbus.toml").write_text("""
        tasks.first.shell = "true"
        tasks.ask = { shell = "printf 'Go? '; read answer", needs = ["first"] }
        tasks.after = { shell = "true", needs = ["ask"] }
    """)
    async with agent(stack) as call:
        reply = await call("task", name="after", wait=20)
        assert re.search(r"'ask' .*: waiting for input.*\nGo\?", reply), reply

        await call("open_terminal", name="work")
        await call("exec", terminal="work", line="true")
        assert "no argument `text`" in await call("send", target="work", text="no", enter=True, fails=True)
        await call("send", target="work", data="read; echo DONE", enter=True)
        await eventually(lambda: len(stack.call(ListCommands(stack.call(Find("work")).id)).commands) == 2)
        assert (await call("wait", target="work", text="DONE", wait=0.3)).startswith("It has not printed that")
        await call("send", target="work", enter=True)
        assert (await call("wait", target="work", text="DONE")).startswith("It has printed 'DONE'")


def test_without_the_sdk_it_says_how_to_install_that(tmp_path):
    script = "import sys; sys.modules['mcp'] = None; sys.argv[1:] = ['mcp']; from termbus_cli.main import main; main()"
    env = os.environ | {"TERMBUS_HOME": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=env)
    assert (done.returncode, "install termbus[mcp]" in done.stderr) == (1, True)

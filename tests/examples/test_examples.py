import re
import subprocess
import sys
from pathlib import Path

import pytest

import termbus
from tests.support.stack import program
from tests.support.waiting import DEADLINE

EXAMPLES = Path(__file__).parents[2] / "examples"
BARE = ["request_reply.py", "publish_request.py"]


def example(stack, name, *args, **options):
    argv = [sys.executable, EXAMPLES / name, *args]
    return subprocess.run(
        argv, env=stack.env, cwd=stack.root, capture_output=True, text=True, timeout=DEADLINE, **options
    )


@pytest.fixture
def client(stack):
    (stack.root / "image").write_bytes(bytes(range(256)) * 1000)
    with termbus.Client(stack.home) as client:
        yield client


@pytest.mark.parametrize("name", BARE)
def test_a_bare_script_runs_a_command_without_the_library(stack, name):
    done = example(stack, name, stack.home / "connection.json", "sh", "-c", "pwd; echo oops >&2; exit 3")
    assert (done.returncode, done.stdout) == (3, f"{stack.root}\n")
    assert done.stderr.startswith("oops\n")
    assert not re.search(r"(import|from) termbus", (EXAMPLES / name).read_text())


def test_the_bare_scripts_use_the_keys_where_the_bus_is_tcp(cold_stack):
    cold_stack.configure('[bus]\ntransport = "tcp"\n')
    stack = cold_stack.up()
    for name in BARE:
        assert example(stack, name, stack.home / "connection.json", "echo", "keyed").stdout == "keyed\n"


@pytest.mark.parametrize("name", BARE)
def test_a_bare_script_tells_of_a_refusal(stack, name):
    done = example(stack, name, stack.home / "connection.json")
    assert done.returncode == 1
    assert "needs a command" in done.stderr


def test_the_host_types_the_answer_and_gets_the_records_in_order(stack, client):
    done = example(stack, "host.py", "image", "card", input="y\n")
    started, *lines = done.stdout.splitlines()
    assert (done.returncode, done.stderr) == (0, "")
    assert lines == [
        "[0/2] writing",
        "Overwrite card? [y/N]",
        "[1/2] verifying",
        "[2/2] done",
        "succeeded: {'type': 'result', 'written': True, 'verified': True, 'size': 256000}",
    ]
    terminal = client.handle(started.removeprefix("run ")).result().text
    assert "256000 bytes written" in terminal
    assert not re.search("progress|result|[{}]", terminal)


def test_the_plugin_reports_a_refusal_that_was_typed_at_its_prompt(stack, client):
    plugin = client.start([sys.executable, EXAMPLES / "plugin.py", "image", "card"], pty=True, cwd=stack.root)
    plugin.answer("[y/N]", "n")
    assert plugin.result().records[-1] == {"type": "result", "written": False, "tool_code": 1}
    assert not (stack.root / "card").exists()


def test_stop_goes_down_the_ladder_for_a_tool_that_ignores_two_signals(stack, client):
    argv = [sys.executable, EXAMPLES / "plugin.py", "image", "card", *program("outlasts_signals")]
    plugin = client.start(argv, pty=True, cwd=stack.root, worker_env=True)
    plugin.expect("ready")
    run = plugin.stop()
    (first, interrupted), (second, terminated) = re.findall(r"(SIG\w+) at (\S+)", plugin.result().text)
    assert (first, second, run.signal, run.status) == ("SIGINT", "SIGTERM", "SIGKILL", "stopped")
    # A loaded machine can make the tool late to notice a signal, and so shorten a step as the tool sees it.
    assert float(terminated) - float(interrupted) > 2
    assert run.ended_at - float(terminated) > 2
    assert run.ended_at - run.started_at >= 6
    assert stack.processes() == []

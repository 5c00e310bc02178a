"""Working, waiting and idle, for programs that give no help."""

import shlex
import sys

import pytest

from termbus_contracts.operations.catalog import MarkSeen, Stop, Wait
from termbus_contracts.operations.process import CloseStdin, Notify
from tests.support.runs import python, refused, shows, subscription
from tests.support.waiting import until
from tests.waiting.substates import reach

SERVER = "import socket; print('Serving? ', end='', flush=True); socket.create_server(('127.0.0.1', 0)).accept()"
POLLS = "import select, tty; tty.setraw(0); print({!r}, end='', flush=True); select.select([0], [], [], 600)"


def test_a_command_that_asks_is_waiting_and_one_that_is_blocked_on_anything_else_is_not(stack):
    (stack.root / "file").touch()
    busy = {
        "sleep": "printf 'Ready? '; sleep 600",
        "server": shlex.join(python(SERVER)),
        "pipe": "printf 'Ready? '; sleep 600 | cat",
        "build": "while :; do echo compiling; sleep 0.4; done",
        "relay": shlex.join(python(POLLS.format("Building... "))),
    }
    asking = {
        "read": ("read -p 'Name: ' name", "Name:"),
        "key": ("read -sn1 -p 'Press a key' key", "Press a key"),
        "input": (shlex.join(python("input('Port: ')")), "Port:"),
        "readline": (shlex.join(python("import readline; input('Host: ')")), "Host:"),
        "rm": ("LC_ALL=C rm -i file", "rm: remove regular empty file 'file'?"),
        "pipeline": ("true | bash -c 'read -p Sure: a </dev/tty'", "Sure:"),
        "polling": (shlex.join(python(POLLS.format("Go on? [y/N] "))), "Go on? [y/N]"),
    }
    lines = busy | {name: line for name, (line, _) in asking.items()}
    runs = {name: stack.start(kind="terminal") for name in lines}
    for name, run in runs.items():
        assert reach(stack, run, "idle").foreground == "bash"
        stack.type(run, lines[name] + "\r")
    for name, (_, text) in asking.items():
        attention = reach(stack, runs[name], "waiting").attention
        assert (attention.cause, attention.text, attention.count, attention.seen) == ("waiting", text, 1, False)
    with refused("TIMEOUT", "still not waiting"):
        stack.call(Wait(runs["sleep"].id, 2, "waiting"))
    assert {name: (stack.get(runs[name]).substate, stack.get(runs[name]).attention) for name in busy} == dict.fromkeys(
        busy, ("working", None)
    )
    assert (stack.get(runs["sleep"]).foreground, stack.get(runs["rm"]).foreground) == ("sleep", "rm")

    # Half an answer is no answer, though someone has plainly seen the question.
    stack.type(runs["rm"], "y")
    assert until(lambda: (run := stack.get(runs["rm"])).attention.seen and run).substate == "waiting"
    stack.type(runs["rm"], "\r")
    assert reach(stack, runs["rm"], "idle").attention.count == 1
    assert not (stack.root / "file").exists()


@pytest.mark.parametrize("nested", ["bash --norc", "sh", shlex.join([sys.executable, "-q"])])
def test_any_prompt_is_idle_and_waiting_for_it_after_a_line_has_no_race(stack, nested):
    run = stack.shell()
    stack.type(run, f"{nested}\r")
    since = reach(stack, run, "idle").substate_since
    stack.type(run, " ")
    assert reach(stack, run, "idle").substate_since == since
    stack.type(run, "\x15")
    for number in range(3):
        line = f"sleep 0.1; touch {number}"
        stack.type(run, f"__import__('os').system({line!r})\r" if "-q" in nested else f"{line}\r")
        reach(stack, run, "idle")
        assert (stack.root / str(number)).exists()
    assert stack.get(run).attention is None


def test_a_run_on_pipes_waits_from_a_prompt_record_or_notify_until_it_is_answered(stack):
    ask = """echo '{"type": "prompt", "message": "Port?"}' >&$TERMBUS_RECORDS_FD"""
    run = stack.start("bash", "-c", f"read a; {ask}; read a; read a; sleep 600", stdin="pipe")
    assert (run.substate, run.foreground) == ("working", None)
    stack.type(run, "\n")
    assert reach(stack, run, "waiting").attention.text == "Port?"
    stack.type(run, "80\n")
    with refused("TIMEOUT"):
        stack.call(Wait(run.id, 0, "waiting"))
    assert until(lambda: (now := stack.get(run)).attention.seen and now).substate == "working"
    stack.call(Notify(run.id, "Look"))
    assert reach(stack, run, "waiting").attention.cause == "notify"
    stack.call(CloseStdin(run.id))
    until(lambda: stack.get(run).substate == "working")
    ended = stack.call(Stop(run.id))
    assert (ended.substate, ended.substate_since) == (None, None)
    assert stack.call(Wait(run.id, until="idle")).ended


@pytest.mark.crash
@pytest.mark.usefixtures("cold_stack")
def test_a_wait_and_its_being_seen_outlive_the_services_and_the_run(stack):
    told, asking = stack.shell(), stack.start("bash", "-c", "read -p 'Name: ' a; printf '\\a'", pty=True)
    stack.call(Notify(told.id, "Done"))
    since = reach(stack, asking, "waiting").substate_since
    assert not stack.call(MarkSeen(asking.id, count=0)).attention.seen
    with subscription(stack, f"task:{asking.id}:attention", f"term:{told.id}:attention") as receive:
        assert stack.call(MarkSeen(asking.id, count=1)).attention.seen
        stack.call(Notify(told.id, "Again"))
        assert receive()[1]["text"] == "Again"
    stack.crash("ptyworker-1")
    stack.crash("broker")
    shows(stack, asking, "Name:")
    # The focus is not an answer.
    stack.type(told, "\x1b[I")
    with refused("TIMEOUT"):
        stack.call(Wait(told.id, 1, "idle"))
    now = stack.get(asking)
    assert (now.substate, now.substate_since, now.attention.count, now.attention.seen) == ("waiting", since, 1, True)
    stack.type(told, "\x15")
    assert reach(stack, told, "idle").attention.seen
    stack.type(asking, "\r")
    assert not stack.wait(asking).attention.seen
    assert stack.call(MarkSeen(asking.id)).attention.seen


def test_a_pager_or_an_editor_in_a_terminal_needs_nobody(stack):
    stack.type(terminal := stack.shell(), "seq 100 | LESS= less\r")
    stack.expect(terminal, "\n23")
    paging = reach(stack, terminal, "idle")
    assert (paging.foreground != "bash", paging.attention) == (True, None)

import os
import platform
import re
import signal
import subprocess

import psutil
import pytest

from termbus._bus.follower import Follower
from termbus_contracts.events import Chunk
from termbus_contracts.operations.catalog import Stop
from termbus_contracts.operations.output import ListRecords
from termbus_contracts.operations.process import CloseStdin, Input
from tests.support.chaos import SERVICES
from tests.support.runs import activity, refused, screen, shows
from tests.support.stack import alive, program
from tests.support.waiting import until


def complete(output):
    *numbers, word, count = output.split()
    return word == b"last" and numbers == [b"%d" % number for number in range(int(count))]


@pytest.mark.parametrize("victim", [*SERVICES, "restart"])
def test_no_shell_no_task_and_no_exit_code_is_lost(stack, victim):
    shell, editor = stack.shell(), stack.shell()
    stack.type(shell, "kept=forty-two; echo set$?\r")
    stack.type(editor, "vim -u NONE -n\r")
    shows(stack, editor, "~\n~")
    stack.type(editor, "iunsaved words")
    tasks = [stack.start(*program("counts_until_told", "stop"), pty=pty) for pty in (False, True)]
    stack.expect(shell, "set0")
    before, address = shows(stack, editor, "unsaved words"), (stack.url, stack.token)
    pids = {name: stack.service(name).pid for name in SERVICES}

    with Follower(stack.bus, tasks[0]) as follower:
        if victim == "restart":
            stack.cli("restart")
        else:
            stack.crash(victim, replaced=victim != "supervisor")
        (stack.root / "stop").touch()
        followed = b"".join(item.data for item in follower if isinstance(item, Chunk))

    assert followed == stack.output(tasks[0])
    for task in map(stack.wait, tasks):
        assert (task.status, task.exit_code) == ("failed", 7)
        assert (complete(stack.output(task)), task.incomplete) == (True, False)
    stack.type(shell, "echo $kept $$\r")
    stack.expect(shell, f"forty-two {shell.pid}")
    assert screen(stack, editor) == before
    assert (stack.url, stack.token) == address
    replaced = {name for name, pid in pids.items() if not alive(pid)}
    assert replaced == (set(SERVICES) - {"supervisor"} if victim == "restart" else {victim})


def test_a_run_that_ends_while_its_worker_and_the_broker_are_away_keeps_its_output_and_code(stack):
    line = """read a <go; echo late; echo '{"type": "result"}' >&$TERMBUS_RECORDS_FD; exit 7"""
    os.mkfifo(stack.root / "go")
    run, supervisor = stack.start(shell=line), stack.service("supervisor").pid
    os.kill(supervisor, signal.SIGSTOP)
    for name in ("broker", "taskworker-1"):
        stack.crash(name, replaced=False)
    (stack.root / "go").write_text("\n")
    until(lambda: not alive(run.pid))
    os.kill(supervisor, signal.SIGCONT)
    assert (stack.wait(run).exit_code, stack.output(run)) == (7, b"late\n")
    assert stack.call(ListRecords(run.id)).records == [{"type": "result"}]
    assert [entry.type for entry in activity(stack) if entry.id == run.id] == ["RunStarted", "RunEnded"]


def test_a_successor_keeps_timeouts_stops_in_progress_stdin_and_what_was_typed(stack):
    timed, fed = stack.start("sleep", "600", timeout=4.5), stack.start("cat", stdin="pipe")
    stubborn = stack.start(shell="trap 'echo heard' TERM; while :; do sleep 0.1; done 2>/dev/null", timeout=2)
    stack.call(typed := Input(fed.id, b"once", writer="w", seq=1))
    stack.expect(stubborn, "heard")
    stack.crash("taskworker-1")
    stack.call(typed)
    stack.call(CloseStdin(fed.id))
    assert (stack.wait(fed).status, stack.output(fed)) == ("succeeded", b"once")
    assert stack.wait(timed).reason == "timeout"
    assert (stack.wait(stubborn).signal, stack.output(stubborn)) == ("SIGKILL", b"heard\n")


def test_a_run_keeps_its_code_when_no_termbus_process_is_there_to_reap_it(stack):
    os.mkfifo(stack.root / "go")
    run = stack.start(shell="read a <go; exit 7")
    stack.crash("supervisor", replaced=False)
    stack.up()
    stack.cli("restart", "taskworker")
    os.kill(worker := stack.service("taskworker-1").pid, signal.SIGSTOP)
    (stack.root / "go").write_text("\n")
    until(lambda: not psutil.pid_exists(run.pid), "it to be reaped")
    os.kill(worker, signal.SIGKILL)
    ended = stack.wait(run)
    kernel = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))
    assert (ended.status, ended.exit_code) == (("failed", 7) if kernel >= (6, 15) else ("lost", None))


def test_termbus_run_gives_every_byte_through_kills_of_its_worker(stack):
    command = [stack.termbus, "run", "--no-stdin", "--", "seq", "3000000"]
    with subprocess.Popen(command, env=stack.env, cwd=stack.root, stdout=subprocess.PIPE) as run:
        output = b""
        for _ in range(3):
            output += run.stdout.read(3_000_000)
            stack.crash("taskworker-1", replaced=False)
        output += run.stdout.read()
    assert (run.returncode, output == b"".join(b"%d\n" % n for n in range(1, 3000001))) == (0, True)


def test_the_next_up_takes_over_and_keeps_runs_through_a_later_crash(stack):
    shell, pids = stack.shell(), [stack.service(name).pid for name in SERVICES[:-1]]
    stack.crash("supervisor", replaced=False)
    assert "supervisor is not running" in stack.cli("status").stdout
    url = stack.url
    stack.cli("up", "--background", "--no-browser")
    assert [stack.service(name).pid for name in SERVICES[:-1]] == pids
    stack.crash("ptyworker-1")
    stack.crash("gateway")
    stack.type(shell, "echo $((6 * 7)); exit 3\r")
    ended = stack.wait(shell)
    assert "42" in screen(stack, shell)
    assert (ended.status, ended.exit_code) in (("failed", 3), ("lost", None))
    assert stack.url == url


def test_a_new_supervisor_holds_every_shell_as_soon_as_up_returns(stack):
    shell = stack.shell()
    # A worker looks for a new supervisor once a second, so one round could pass by luck.
    for number in range(3):
        stack.crash("supervisor", replaced=False)
        stack.up().crash("ptyworker-1")
        stack.type(shell, f"echo $(({number} + 40))\r")
        stack.expect(shell, f"{number + 40}\r")


@pytest.mark.parametrize("then", ["up", "down"])
def test_when_everything_dies_at_once_runs_end_lost_with_their_output_and_leave_nothing(stack, then):
    runs = [stack.start(*program("brood"), pty=pty, grace=0.2) for pty in (False, True)]
    for run in runs:
        stack.expect(run, "all there")
    for name in reversed(SERVICES):
        stack.crash(name, replaced=False)
    if then == "down":
        stack.down()
        assert stack.processes() == []
    for run in map(stack.up().wait, runs):
        assert (run.status, run.reason, stack.output(run).strip()) == ("lost", "worker_lost", b"all there")
    assert stack.processes() == []


@pytest.mark.parametrize("fields", [{"pty": True}, {"stdin": "pipe"}])
def test_input_for_a_run_that_is_being_ended_as_lost_is_refused_with_that_cause(stack, fields):
    run = stack.start(shell="trap '' HUP TERM; echo up; exec sleep 600", grace=60, **fields)
    stack.expect(run, "up")
    for name in reversed(SERVICES):
        stack.crash(name, replaced=False)
    stack.up()
    with refused("CONFLICT", "is ending"):
        stack.type(run, "late\n")
    stack.call(Stop(run.id, "SIGKILL"))


def test_while_a_worker_is_out_of_reach_its_runs_stay_running_and_the_rest_works(stack):
    shell, task = stack.shell(), stack.start("sleep", "600")
    stack.crash("supervisor", replaced=False)
    stack.crash("taskworker-1", replaced=False)
    with refused("UNAVAILABLE", "taskworker"):
        stack.call(Stop(task.id), retry=0)
    assert stack.get(task).status == "running"
    stack.type(shell, "echo $((6 * 7))\r")
    stack.expect(shell, "42")


@pytest.mark.parametrize("how", ["kill", "restart"])
@pytest.mark.parametrize("fields", [{}, {"pty": True}, {"detached": True}], ids=["pipes", "pty", "detached"])
def test_on_stop_runs_once_and_to_its_end_though_its_worker_is_replaced(stack, fields, how):
    os.mkfifo(stack.root / "go")
    run = stack.start("sleep", "600", timeout=0, on_stop="echo begun; read a <go; echo done; exit 3", **fields)
    stack.expect(run, "begun")
    if how == "kill":
        stack.crash(run.worker)
    else:
        stack.cli("restart", run.worker)
    (stack.root / "go").write_text("\n")
    ended = stack.wait(run)
    assert (ended.status, ended.reason, ended.warnings) == ("stopped", "timeout", ["on_stop failed with exit code 3"])
    assert stack.output(run).split() == [b"begun", b"done"]

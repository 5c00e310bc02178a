from concurrent.futures import ThreadPoolExecutor

import pytest

from termbus._bus.bus import Bus
from termbus._bus.home import Home
from termbus_contracts.operations.catalog import Stop
from termbus_contracts.operations.process import SendSignal
from tests.support.runs import python
from tests.support.stack import alive, program
from tests.support.waiting import until

NAMES_ITS_SIGNALS = """
import signal, time
for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1):
    signal.signal(number, lambda number, _: print(signal.Signals(number).name, flush=True))
print("go", flush=True)
while True: time.sleep(600)
"""


@pytest.mark.parametrize("fields", [{}, {"pty": True}, {"detached": True}])
def test_stop_answers_when_every_kind_of_child_is_gone(stack, fields):
    run = stack.start(*program("brood"), grace=0.2, **fields)
    stack.expect(run, "all there")

    def brood():
        return [process for process in stack.processes() if "TERMBUS_RUN_UID" in process.environ()]

    assert len(brood()) == 5
    ended = stack.call(Stop(run.id))
    assert brood() == []
    assert (ended.status, ended.reason) == ("stopped", "stop")


def test_each_kind_of_run_gets_its_own_stop_signals(stack):
    sequences = [
        ({}, None, ["SIGTERM"]),
        ({"pty": True}, None, ["SIGINT", "SIGTERM"]),
        ({"kind": "terminal"}, None, ["SIGHUP"]),
        ({}, "SIGINT", ["SIGINT", "SIGTERM"]),
        ({"stop_signals": ["SIGUSR1", "SIGHUP"]}, None, ["SIGUSR1", "SIGHUP"]),
        ({}, "SIGKILL", []),
    ]

    def stop(run, sequence):
        with Bus(Home.find(stack.home)) as bus:
            return bus.call(Stop(run.id, sequence[1])).signal

    runs = [stack.start(*python(NAMES_ITS_SIGNALS), grace=2, **fields) for fields, _, _ in sequences]
    for run in runs:
        stack.expect(run, "go")
    with ThreadPoolExecutor(len(runs)) as pool:
        assert set(pool.map(stop, runs, sequences)) == {"SIGKILL"}
    assert [stack.output(run).decode().split() for run in runs] == [["go", *heard] for _, _, heard in sequences]


@pytest.mark.parametrize("pty", [False, True])
def test_a_trap_gets_to_clean_up_and_the_tool_it_wraps_gets_the_signal_too(stack, pty):
    tool = "trap 'echo tool heard; exit' INT TERM; echo go; while :; do sleep 0.1; done"
    run = stack.start("bash", "-c", "trap 'sleep 0.2; echo cleaned; exit 0' INT TERM; bash -c \"$0\"", tool, pty=pty)
    stack.expect(run, "go")
    ended = stack.call(Stop(run.id))
    assert (ended.status, ended.exit_code) == ("stopped", 0)
    assert stack.output(run).replace(b"\r", b"").endswith(b"tool heard\ncleaned\n")


def test_a_run_that_ends_by_itself_takes_its_background_jobs_but_not_a_daemon(stack):
    run = stack.wait(stack.start(shell="sleep 600 & echo $!; setsid -f sh -c 'echo $$; exec sleep 600' | head -1"))
    job, daemon = map(int, stack.output(run).split())
    assert (run.status, alive(job), alive(daemon)) == ("succeeded", False, True)
    (left,) = until(stack.processes)
    left.kill()


def test_closing_a_terminal_ends_its_jobs(stack):
    shell = stack.shell(grace=0.2)
    stack.type(shell, "nohup sleep 600 & sleep 600 & sleep 600\r")
    until(lambda: stack.commands().count(["sleep", "600"]) == 3)
    stack.call(Stop(shell.id))
    assert stack.processes() == []


def test_a_suspended_task_still_hears_the_polite_signal(stack):
    run = stack.start("sleep", "600", grace=600)
    stack.call(SendSignal(run.id, "SIGSTOP"))
    assert stack.call(Stop(run.id)).signal == "SIGTERM"


def test_a_timeout_and_fail_on_stop_a_run_and_on_stop_follows(stack):
    late = stack.wait(stack.start("sleep", "600", timeout=0.1, on_stop="echo made safe"))
    assert (late.status, late.reason, stack.output(late)) == ("stopped", "timeout", b"made safe\n")
    bad = stack.wait(stack.start(shell="echo FATAL >&2; sleep 600", fail_on=["FATAL"], on_stop=["false"]))
    assert (bad.status, bad.reason, bad.warnings) == ("failed", "fail_on", ["on_stop failed with exit code 1"])
    fine = stack.wait(stack.start("echo", "FATAL", fail_on=["FATAL"], on_stop="echo never"))
    assert (fine.status, stack.output(fine)) == ("succeeded", b"FATAL\n")


def test_kill_ends_at_once_what_a_run_that_has_exited_left_behind(stack):
    job = "trap 'echo heard' TERM; touch ready; while :; do sleep 0.1; done"
    run = stack.start(shell=f"({job}) 2>/dev/null & until [ -e ready ]; do sleep 0.01; done", grace=600)
    stack.expect(run, "heard")
    assert stack.call(Stop(run.id, "SIGKILL")).status == "succeeded"
    assert stack.processes() == []

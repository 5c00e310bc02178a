import sys

import pytest

from termbus_contracts.operations.catalog import Stop
from tests.support.stack import alive
from tests.support.waiting import until
from tests.windows.windows_stack import program, python

POLITE = """
import signal, sys, time
signal.signal(signal.{0}, lambda *_: sys.exit(print("cleaned up")))
print("ready", flush=True)
while True: time.sleep(0.02)
"""


def orphan(pid_file):
    return int(until(lambda: pid_file.exists() and pid_file.read_text(), "the grandchild to start"))


@pytest.mark.parametrize("fields", [{}, {"pty": True}, {"kind": "terminal"}, {"detached": True}], ids=str)
def test_a_stop_ends_a_grandchild_whose_parent_is_gone(stack, tmp_path, fields):
    run = stack.start(*program("family", "stay", tmp_path / "pid"), grace=0.1, **fields)
    pid = orphan(tmp_path / "pid")
    ended = stack.call(Stop(run.id))
    assert ended.status == "stopped"
    assert not alive(pid)
    assert not alive(ended.pid)


def test_a_venvs_python_lets_no_child_out_of_the_job(stack, tmp_path):
    run = stack.start(sys.executable, *program("family", "stay", tmp_path / "pid")[1:], grace=0.1)
    pid = orphan(tmp_path / "pid")
    stack.call(Stop(run.id))
    assert not alive(pid)


def test_a_run_that_ends_by_itself_leaves_nothing(stack, tmp_path):
    run = stack.start(*program("family", "leave", tmp_path / "pid"), grace=0.1)
    assert stack.wait(run).status == "succeeded"
    assert not alive(orphan(tmp_path / "pid"))


@pytest.mark.asks_uac
def test_a_stop_reaches_an_elevated_tree(stack, tmp_path):
    run = stack.start(*program("family", "stay", tmp_path / "pid"), elevate=True, grace=0.1)
    pid = orphan(tmp_path / "pid")
    assert stack.call(Stop(run.id)).status == "stopped"
    until(lambda: not alive(pid))


@pytest.mark.not_on_wine("it does not deliver Ctrl+Break")
def test_a_piped_task_gets_ctrl_break_first(stack):
    run = stack.start(*python(POLITE.format("SIGBREAK")), grace=30)
    stack.expect(run, "ready")
    assert stack.call(Stop(run.id)).exit_code == 0


@pytest.mark.parametrize("pty", [False, True])
def test_sigint_is_ctrl_c(stack, pty):
    run = stack.start(*python(POLITE.format("SIGINT")), pty=pty, grace=20)
    stack.expect(run, "ready")
    assert stack.call(Stop(run.id, first_signal="SIGINT")).exit_code == 0

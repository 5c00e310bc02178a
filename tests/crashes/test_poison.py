"""No output is known to crash the emulator, so these tests plant a crash in it."""

from termbus_contracts.operations.output import GetScreen
from tests.support.runs import shows
from tests.support.waiting import until

PLANTED = """
import os, sys
if {"termbus_ptyworker", "termbus_runtime.fork_server"} & set(sys.orig_argv):
    from termbus_ptyworker.screen import Screen
    feed = Screen.feed
    Screen.feed = lambda self, data: os.kill(os.getpid(), 9) if b"POISON" in data else feed(self, data)
"""


def test_a_run_whose_output_keeps_crashing_its_worker_is_isolated_and_takes_no_other_with_it(cold_stack, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(PLANTED)
    cold_stack.env["PYTHONPATH"] = str(tmp_path)
    stack = cold_stack.up()
    bystander = stack.shell()
    stack.type(bystander, "echo $((6 * 7))\r")
    stack.expect(bystander, "42")
    run = stack.start(shell="until [ -e stop ]; do echo POISON; sleep 0.1; done; exit 7", pty=True)
    until(lambda: any("no longer kept" in warning for warning in stack.get(run).warnings))
    (stack.root / "stop").touch()
    assert stack.wait(run).exit_code == 7
    assert b"POISON" in stack.output(run)
    assert stack.call(GetScreen(run.id)).text.strip() == ""
    shows(stack, bystander, "42")
    assert stack.get(bystander).warnings == []
    assert stack.service("supervisor").restarts["ptyworker-1"] == 3

"""A run that nothing happens to is left alone."""

from tests.support.waiting import until
from tests.waiting.substates import reach

# Has the ptyworker write a line for each tick of a run, each look at one, and each heartbeat.
COUNTING = """
import os, sys
if {"termbus_ptyworker", "termbus_runtime.fork_server"} & set(sys.orig_argv):
    from termbus_ptyworker.pty_run import PtyRun
    from termbus_ptyworker.waiting.inspector import Inspector
    from termbus_workercore.broker_connection import BrokerConnection

    def count(owner, name):
        def counted(*args, original=getattr(owner, name), **options):
            with open(os.environ["CALLS"], "a") as file:
                print(name, file=file)
            return original(*args, **options)
        setattr(owner, name, counted)

    count(PtyRun, "tick"), count(Inspector, "inspect"), count(BrokerConnection, "send_heartbeat")
"""


def test_an_idle_terminal_is_neither_ticked_nor_looked_at_and_its_next_output_is_still_reported(cold_stack, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(COUNTING)
    (calls := tmp_path / "calls").touch()
    cold_stack.env |= {"PYTHONPATH": str(tmp_path), "CALLS": str(calls)}
    stack = cold_stack.up()
    run = reach(stack, stack.shell(), "idle")
    until(lambda: calls.read_text().split()[-3:] == ["send_heartbeat"] * 3)
    assert {"tick", "inspect"} < set(calls.read_text().split())
    stack.type(run, "half a line")
    end = stack.expect(run, "half a line").offset
    until(lambda: stack.get(run).end_offset >= end)

"""No input is known to raise anything but OSError in a start, so these tests plant other errors in the workers."""

from tests.support.runs import python

PLANTED = """
import sys
if any(word.endswith(("worker", "fork_server")) for word in sys.orig_argv):
    from termbus_workercore.launching import launch

    def failing(function, when):
        def wrapped(first, *rest):
            if when in first.argv:
                raise LookupError("planted " + when)
            return function(first, *rest)
        return wrapped

    launch.resolve = failing(launch.resolve, "in-resolve")
    launch.Launch.command = failing(launch.Launch.command, "in-spawn")
"""


def test_any_error_in_a_start_ends_the_run_failed_with_a_message_and_frees_its_group(cold_stack, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(PLANTED)
    cold_stack.env["PYTHONPATH"] = str(tmp_path)
    stack = cold_stack.up()
    for where in ("in-resolve", "in-spawn"):
        for pty in (False, True):
            run = stack.wait(stack.start("echo", where, pty=pty, group="one"))
            assert (run.status, run.reason, run.exit_code) == ("failed", "cannot_execute", 126)
            assert f"LookupError: planted {where}" in run.message
    assert stack.wait(stack.start(*python("pass"), group="one")).status == "succeeded"
    stack.down()
    for name in ("ptyworker-1", "taskworker-1"):
        # An error that is termbus's own is logged with its traceback, which would otherwise fail the test.
        log = stack.home / "logs" / f"{name}.log"
        assert log.read_text().count("LookupError: planted") == 2
        log.unlink()

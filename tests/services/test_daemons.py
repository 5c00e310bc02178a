"""A task's stop ends all that it forked, and nothing else."""

import subprocess
import sys

import psutil
import pytest

from termbus_contracts.operations.catalog import Stop
from tests.support.stack import alive
from tests.support.waiting import until

KINDS = pytest.mark.parametrize("fields", [{}, {"pty": True}, {"detached": True}], ids=["pipes", "pty", "detached"])
DAEMONS = {
    "redis": "redis-server --daemonize yes --port 0 --unixsocket redis.sock --pidfile $PWD/redis.pid --save ''",
    "bare": "env -i /usr/bin/setsid -f /bin/sh -c 'echo $$ >bare.pid; exec /bin/sleep 600'",
    "unmarked": "setsid -f bash -c 'ulimit -x unlimited; echo $$ >unmarked.pid; exec sleep 600'",
}
FAILING_SCANS = """
import itertools, sys
if any(word.endswith(("worker", "fork_server")) for word in sys.orig_argv):
    import psutil

    def sometimes_failing(function, period):
        calls = itertools.count()
        def wrapped(*args):
            if next(calls) % period == 0:
                raise IndexError("planted")
            return function(*args)
        return wrapped

    psutil.pids = sometimes_failing(psutil.pids, 11)
    psutil.Process.ppid = sometimes_failing(psutil.Process.ppid, 3)
"""


@pytest.fixture
def pid_in(request):
    """Reads a pid file, and kills that process after the test if it is still there."""

    def read(path):
        process = psutil.Process(int(until(lambda: path.exists() and path.read_text())))
        request.addfinalizer(lambda: process.is_running() and process.kill())
        return process.pid

    return read


@KINDS
def test_a_stop_ends_daemons_that_have_lost_their_parent_their_session_and_their_environment(stack, pid_in, fields):
    run = stack.start(shell=f"trap '' HUP; {'; '.join(DAEMONS.values())}; sleep 600", grace=0.5, **fields)
    pids = {name: pid_in(stack.root / f"{name}.pid") for name in DAEMONS}
    assert stack.call(Stop(run.id)).status == "stopped"
    assert [name for name, pid in pids.items() if alive(pid)] == []


def test_a_stop_spares_another_runs_daemon_and_a_process_that_only_copied_its_environment(stack, pid_in):
    stack.wait(stack.start(shell=f"{DAEMONS['bare']}; until [ -s bare.pid ]; do sleep 0.01; done"))
    run, daemon = stack.start("sleep", "600"), pid_in(stack.root / "bare.pid")
    with subprocess.Popen([sys.executable, "-c", "input()"], env=psutil.Process(run.pid).environ(), stdin=-1) as copy:
        stack.call(Stop(run.id))
        assert (copy.poll(), alive(daemon)) == (None, True)
        copy.kill()
    psutil.Process(daemon).kill()


def test_errors_in_a_scan_of_processes_neither_wedge_a_stop_nor_hide_a_daemon(cold_stack, tmp_path, pid_in):
    (tmp_path / "sitecustomize.py").write_text(FAILING_SCANS)
    cold_stack.env["PYTHONPATH"] = str(tmp_path)
    stack = cold_stack.up()
    run = stack.start(shell=f"{DAEMONS['bare']}; sleep 600")
    daemon = pid_in(stack.root / "bare.pid")
    assert (stack.call(Stop(run.id)).status, alive(daemon)) == ("stopped", False)

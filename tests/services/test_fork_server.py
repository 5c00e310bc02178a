"""Services are forked from a process that has done their imports, and nothing depends on that process."""

import os
import resource
import signal
from pathlib import Path

import psutil
import pytest

from tests.support.pauses import add_python_path
from tests.support.stack import alive
from tests.support.waiting import until

pytestmark = pytest.mark.crash

SERVICES = ("broker", "gateway", "ptyworker-1", "taskworker-1")
# Every Python of the stack imports this, so it stands for any installed module. Runs get their worker's variables.
RELEASE = "import os; os.environ['RELEASE'] = '{}'"


def ready_fork_server(stack):
    def find():
        server, log = stack.fork_server(), stack.home / "logs" / "supervisor.log"
        return server and f"the fork server is ready, as pid {server.pid}\n" in log.read_text() and server

    return until(find, "a fork server")


def is_forked(stack, name):
    """Only a fork shares pages that belong to no file."""
    process = psutil.Process(stack.service(name).pid)
    assert process.ppid() == stack.service("supervisor").pid
    (heap,) = (it for it in process.memory_maps() if it.path == "[heap]")
    return heap.shared_dirty > heap.rss / 4


def inherited(stack, name):
    """What a service has from its start, and what it passes on to a run."""
    process = psutil.Process(stack.service(name).pid)
    status = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return {
        "argv": [word for word in process.cmdline() if word],
        "environment": process.environ(),
        "folder": process.cwd(),
        "leads its session": os.getsid(process.pid) == process.pid,
        "limits": Path(f"/proc/{process.pid}/limits").read_text(),
        "masks": [line for line in status if line.startswith(("Umask", "SigBlk", "SigIgn", "SigCgt"))],
        "streams": [os.readlink(f"/proc/{process.pid}/fd/{number}") for number in range(3)],
        "a run": stack.follow(
            stack.start(shell="ulimit -a | grep -v locks; trap; ls /proc/self/fd; env | grep -v ^TERMBUS_R")
        )[0],
    }


def assert_shell_works(stack, shell, number):
    stack.type(shell, f"echo $(({number} * 2)) $$\r")
    stack.expect(shell, f"{number * 2} {stack.pid(shell.id)}")


def test_a_forked_service_is_like_any_other_and_a_dead_or_hung_fork_server_costs_nothing(cold_stack):
    def start_with_other_traits():
        resource.setrlimit(resource.RLIMIT_NOFILE, (500, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
        os.umask(0o027)

    (stack := cold_stack).cli("up", "--background", "--no-browser", "--port", "0", preexec_fn=start_with_other_traits)
    shell = stack.shell()
    stack.crash("ptyworker-1")
    assert [name for name in SERVICES if not is_forked(stack, name)] == []
    assert len({psutil.Process(stack.service(name).pid).name() for name in SERVICES}) == len(SERVICES)
    server = ready_fork_server(stack)
    assert (server.num_threads(), server.num_fds(), server.children()) == (1, 4, [])
    forked = inherited(stack, "taskworker-1")

    server.kill()
    until(lambda: not server.is_running(), "the fork server to be reaped")
    assert_shell_works(stack, shell, 11)
    stack.crash("taskworker-1")
    assert not is_forked(stack, "taskworker-1")
    assert inherited(stack, "taskworker-1") == forked

    (hung := ready_fork_server(stack)).suspend()
    stack.crash("ptyworker-1")
    assert_shell_works(stack, shell, 12)
    until(lambda: not hung.is_running(), "the hung fork server to be ended")

    (last := ready_fork_server(stack)).suspend()
    os.kill(stack.service("supervisor").pid, signal.SIGKILL)
    until(lambda: not alive(last.pid), "the fork server to end with its supervisor")
    assert_shell_works(stack, shell, 13)
    assert not stack.get(shell).incomplete


def test_a_successor_runs_the_code_that_is_installed_now(cold_stack):
    def release():
        return stack.follow(stack.start(shell="printf $RELEASE"))[0]

    (module := cold_stack.user_home / "sitecustomize.py").write_text(RELEASE.format("first"))
    add_python_path(stack := cold_stack, stack.user_home)
    stack.up()
    assert (release(), is_forked(stack, "taskworker-1")) == (b"first", True)
    module.write_text(RELEASE.format("second"))
    stack.crash("taskworker-1")
    assert (release(), is_forked(stack, "taskworker-1")) == (b"second", False)
    ready_fork_server(stack)
    stack.cli("restart", "taskworker")
    assert (release(), is_forked(stack, "taskworker-1")) == (b"second", True)


def test_a_service_that_cannot_be_imported_says_why(cold_stack):
    (cold_stack.user_home / "aiohttp.py").write_text("import absent")
    add_python_path(stack := cold_stack, stack.user_home)
    done = stack.cli("up", "--background", "--no-browser", "--port", "0", check=False)
    assert (done.returncode, "No module named 'absent'" in done.stderr) == (1, True), done.stderr
    assert stack.processes() == []
    (stack.home / "logs" / "gateway.stderr").unlink()

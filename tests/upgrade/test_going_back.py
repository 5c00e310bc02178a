"""The working tree's services are running, and what is installed beneath them could not take over."""

import json
import os
import signal
import subprocess

import pytest

from termbus._bus.home import Home
from termbus_contracts.operations.catalog import GetStatus
from termbus_contracts.operations.stacks import StackUp
from termbus_contracts.operations.workspaces import UpdateWorkspace
from termbus_contracts.runs import RunSpec
from termbus_runtime.service_info import find_services
from tests.support.installs import Venv
from tests.support.waiting import until
from tests.upgrade.workload import start_times


@pytest.fixture
def venv(tmp_path, working_tree):
    return Venv(tmp_path / "venv").install(working_tree)


def problems(stack):
    return json.loads(stack.cli("status", "--json").stdout)["problems"]


def test_services_stay_when_the_release_is_installed_over_them(stack, workload, venv, release, working_tree):
    before = start_times(stack)
    venv.install(release)
    # The release's `restart` knows nothing of refusals, and would wait for a minute.
    with subprocess.Popen([venv.termbus, "restart"], env=stack.env) as restart:
        try:
            until(lambda: stack.call(GetStatus()).problems, "the supervisor to refuse")
        finally:
            restart.terminate()
    (problem,) = problems(stack)
    assert problem.startswith("supervisor was not replaced, because the installed termbus is too old")
    assert "journal 1" in problem

    for name in before:
        os.kill(stack.service(name).pid, signal.SIGUSR1)
    until(lambda: all(info.refusal for info in find_services(Home.find(stack.home))), "every service to refuse")
    assert sorted(problem.split()[0] for problem in problems(stack)) == sorted(before)
    assert all("too old" in (stack.home / "logs" / f"{name}.log").read_text() for name in before)
    assert start_times(stack) == before
    workload.assert_undisturbed()

    venv.install(working_tree)
    stack.cli("restart")
    after = start_times(stack)
    assert ([name for name in before if after[name] == before[name]], problems(stack)) == ([], [])
    workload.finish()
    workload.assert_queued_run_ran()


def test_down_and_up_go_back_to_the_release_with_the_history(stack, venv, release):
    stack.cli("run", "--id", "piped", "--", "echo", "kept")
    stack.call(UpdateWorkspace("work", process=RunSpec(argv=["cat"], umask="077")))
    (stack.root / "Procfile").write_text("worker: sleep 600\n")
    stack.call(StackUp(persist=True))
    shell = stack.shell(name="api")
    stack.down()
    venv.install(release)
    stack.up()
    assert stack.cli("logs", "piped").stdout == "kept\n"
    assert stack.cli("screen", shell.id).stdout.startswith("$")
    assert stack.cli("run", "--", "echo", "again").stdout == "again\n"
    assert stack.cli("wait", stack.cli("rerun", "piped").stdout.strip()).returncode == 0
    stack.cli("workspace", "start", "work")
    assert problems(stack) == []


def test_restart_says_why_the_installed_code_cannot_take_over(stack, venv):
    before = start_times(stack)
    for service, module, line, reason in (
        ("supervisor", "termbus_contracts/formats.py", "JOURNAL = 1", "too old, since it reads only journal 1"),
        ("supervisor", "termbus_supervisor/supervisor.py", "import absent", "No module named 'absent'"),
        ("gateway", "termbus_gateway/server.py", "def", "cannot be imported (SyntaxError"),
    ):
        intact = (path := venv.site_packages / module).read_text()
        path.write_text(f"{intact}{line}\n")
        done = stack.cli("restart", service, check=False)
        path.write_text(intact)
        assert (done.returncode, reason in done.stderr) == (1, True), done.stderr
    assert start_times(stack) == before

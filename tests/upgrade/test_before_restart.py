"""The working tree is installed, and some or all of the services are still the release's."""

import shlex
import subprocess

from termbus_contracts.operations.catalog import ForgetWorker, GetStatus, Rerun
from termbus_contracts.runs import RunSpec
from tests.support.runs import refused
from tests.support.waiting import DEADLINE, until
from tests.upgrade.released_features import use_command_line, use_library
from tests.upgrade.workload import start_times

WORKERS = ("ptyworker-1", "taskworker-1")


def assert_new_runs_start(stack):
    for flags in ([], ["--pty"], ["--detached"]):
        id = stack.cli("run", "-b", *flags, "-c", "echo new; exit 5").stdout.strip()
        assert stack.cli("wait", id, check=False).returncode == 5
        assert stack.cli("logs", id).stdout == "new\n"


def test_the_new_library_and_command_line_work_with_the_released_services(stack, venv, working_tree):
    before = start_times(stack)
    venv.install(working_tree)
    use_library(stack, venv)
    use_command_line(stack, venv)
    # At a terminal, `run` would ask for one stream and for a controlling terminal.
    line = shlex.join([str(stack.termbus), "run", "sed", "s/typed/read/;q"])
    options = {"env": stack.env, "cwd": stack.root, "timeout": DEADLINE}
    assert b"read\r\n" in subprocess.check_output(["script", "-qec", line, "/dev/null"], input=b"typed\n", **options)
    assert start_times(stack) == before
    assert "lack `args`: run `termbus restart`" in stack.cli("task", "check", "--", "more", check=False).stderr
    assert "lack `grep`: run `termbus restart`" in stack.cli("grep", "a", check=False).stderr
    for verb in ("up", "status"):
        assert f"lack `stack_{verb}`: run `termbus restart`" in stack.cli("stack", verb, check=False).stderr
    with refused("INVALID", "lack `worker_forget`: run `termbus restart`"):
        stack.call(ForgetWorker("spare"))
    with refused("INVALID", "lack `caller_env`: run `termbus restart`"):
        stack.call(Rerun("any", caller_env={"A": "b"}))
    forget = stack.cli("worker", "forget", "spare", check=False)
    assert (forget.returncode, "run `termbus restart`" in forget.stderr) == (1, True)
    assert all(name in stack.cli("worker", "ls").stdout for name in WORKERS)


def test_new_workers_take_over_from_killed_ones_under_the_released_broker(stack, workload, venv, working_tree):
    venv.install(working_tree)
    for worker in WORKERS:
        stack.crash(worker)
    assert_new_runs_start(stack)
    workload.finish(killed=WORKERS)
    workload.assert_queued_run_ran()


def test_workers_can_be_restarted_alone_under_the_released_broker(stack, workload, venv, working_tree):
    before = start_times(stack)
    venv.install(working_tree)
    stack.cli("restart", "taskworker")
    workload.assert_undisturbed()
    stack.cli("restart", "ptyworker")
    after = start_times(stack)
    assert tuple(name for name in before if after[name] != before[name]) == WORKERS
    assert_new_runs_start(stack)
    workload.finish()
    workload.assert_queued_run_ran()


def test_a_new_broker_serves_the_runs_of_released_workers(stack, workload, venv, working_tree):
    before = start_times(stack)
    venv.install(working_tree)
    stack.cli("restart", "broker")
    after = start_times(stack)
    assert [name for name in before if after[name] != before[name]] == ["broker"]
    until(lambda: len(stack.call(GetStatus()).problems) == len(WORKERS), "both workers to register")
    shown = stack.cli("status").stdout
    assert all(f"{name} runs an older termbus" in shown and "termbus restart" in shown for name in WORKERS)
    with refused("UNAVAILABLE", "termbus restart"):
        stack.call(RunSpec(argv=["true"]), retry=0)
    workload.finish()
    assert stack.get(workload.queued).status == "queued"
    stack.cli("restart")
    assert stack.call(GetStatus()).problems == []
    workload.assert_queued_run_ran()
    assert_new_runs_start(stack)

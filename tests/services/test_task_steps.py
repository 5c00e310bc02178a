"""A saved task and its steps are one thing: they stop, fail and rerun together."""

import msgpack
import psutil
import pytest
import zmq

from termbus_contracts.operations.catalog import Get, ListRuns, Remove, Rerun, Stop
from termbus_contracts.operations.tasks import GetTask, RunTask, SaveTask, TaskDefinition
from tests.support.runs import bare_socket, refused
from tests.support.stack import alive
from tests.support.waiting import until

GATED = "touch waiting; until test -e go; do sleep 0.02; done"


def define(stack, build="true", test="echo test >> log", deploy="echo deploy >> log"):
    (stack.root / "termbus.toml").write_text(f"""
        tasks.build = {{ shell = "{build}" }}
        tasks.test = {{ shell = "{test}", needs = ["build"] }}
        tasks.deploy = {{ shell = "{deploy}", needs = ["test"] }}
    """)


def steps(stack, task):
    return {run.name: run for run in reversed(stack.call(ListRuns(parent=task.id)).runs)}


def statuses(stack, task):
    return [run.status for run in (*steps(stack, task).values(), stack.get(task))]


def log(stack):
    return (stack.root / "log").read_text().split() if (stack.root / "log").exists() else []


def test_a_stop_answers_once_every_step_has_ended_and_starts_none(stack):
    define(stack, build=f"trap 'exit 0' INT; {GATED}")
    task = stack.call(RunTask(name="deploy"))
    until((stack.root / "waiting").exists)
    build, test = steps(stack, task).values()
    assert [(run.parent, run.blocked_by) for run in (build, test, task)] == [
        (task.id, []),
        (task.id, [build.id]),
        (None, [test.id]),
    ]
    pid = stack.pid(build.id)
    assert stack.call(Stop(task.id)).status == "stopped"
    assert (statuses(stack, task), alive(pid), log(stack)) == (["stopped"] * 3, False, [])
    assert stack.get(task).blocked_by == []


def test_a_queued_run_says_what_it_waits_for_as_that_changes(stack):
    first, second, holder = (stack.start("cat", stdin="pipe", group=group) for group in (None, None, "disk"))
    last = stack.start("true", after=[first.id, second.id], group="disk")
    assert last.blocked_by == [first.id, second.id]
    for run, then in ((first, [second.id]), (second, ["group:disk"])):
        stack.cli("send", run.id, "--eof")
        stack.wait(run)
        assert stack.get(last).blocked_by == then
    stack.call(Stop(holder.id))
    assert (stack.wait(last).status, stack.get(last).blocked_by) == ("succeeded", [])


def test_a_task_names_the_first_step_that_failed_and_its_stop_still_ends_the_others(stack):
    (stack.root / "termbus.toml").write_text("""
        tasks.build = { shell = "exit 3" }
        tasks.test = { shell = "true", needs = ["build"] }
        tasks.serve = { argv = ["sleep", "600"] }
        tasks.all = { needs = ["test", "serve"], id = "all" }
    """)
    task = stack.wait(stack.call(RunTask(name="all")))
    assert (task.status, task.reason, task.failed_step) == ("skipped", "dependency", steps(stack, task)["build"].id)
    assert task.message == f"its step build (run {task.failed_step}) failed: exited with code 3"
    assert stack.cli("wait", task.id, check=False).returncode == 125
    serve = steps(stack, task)["serve"]
    assert not serve.ended
    stack.call(Stop(task.id))
    assert stack.get(serve).status == "stopped"

    stack.call(Remove(task.id))
    again = stack.wait(stack.call(RunTask(name="all")))
    assert len(stack.call(ListRuns(parent=again.id)).runs) == 3, "the id is the same, and the steps are not"
    serve = steps(stack, again)["serve"]
    stack.call(Remove(again.id))
    assert not stack.get(serve).ended, "only `force` stops anything"


def test_the_steps_of_a_task_that_is_refused_do_not_go_on(stack):
    (stack.root / "termbus.toml").write_text("""
        tasks.serve = { argv = ["sleep", "600"] }
        tasks.use = { profile = "absent", needs = ["serve"] }
    """)
    with refused("NOT_FOUND", "absent"):
        stack.call(RunTask(name="use"))
    assert [run.status for run in stack.call(ListRuns()).runs] == ["stopped"]


def test_a_rerun_of_a_skipped_task_runs_its_steps_first(stack):
    define(stack, test="echo test >> log; test -e fixed")
    skipped = stack.wait(stack.call(RunTask(name="deploy")))
    again = stack.wait(stack.call(Rerun(skipped.id)))
    assert (again.status, log(stack)) == ("skipped", ["test", "test"])
    (stack.root / "fixed").touch()
    gate = stack.start("cat", stdin="pipe")
    again = stack.call(Rerun(again.id, after=[gate.id]))
    assert steps(stack, again)["build"].blocked_by == [gate.id]
    stack.cli("send", gate.id, "--eof")
    assert (stack.wait(again).status, log(stack)[2:]) == ("succeeded", ["test", "deploy"])

    step = stack.wait(stack.call(Rerun(steps(stack, again)["test"].id)))
    assert (step.parent, list(steps(stack, step))) == (None, ["build"])


def test_a_rerun_reads_the_files_again_and_keeps_what_the_caller_gave(stack):
    def define_show(word, env):
        (stack.root / "sub/termbus.toml").write_text(f"""
            [tasks.show]
            argv = ["sh", "-c", 'echo {word} $API_TOKEN $MODE $GONE $MY_TOKEN "$@"', "sh"]
            env_file = ".env"
            id = "show"
        """)
        (stack.root / "sub/.env").write_text(env)

    (stack.root / "sub").mkdir()
    define_show("old", "API_TOKEN=hunter2\nMODE=file\nGONE=1\nMY_TOKEN=shadowing\n")
    caller = {"MODE": "caller", "MY_TOKEN": "s3cret"}
    first = stack.wait(stack.call(RunTask(name="show", cwd="~/../work/sub", args=["a b"], env=caller, pty=False)))
    assert stack.output(first) == b"old hunter2 file 1 shadowing a b\n"
    define_show("new", "API_TOKEN=hunter3\n")
    second = stack.wait(stack.call(Rerun(first.id)))
    assert stack.output(second) == b"new hunter3 caller a b\n"
    assert ["MY_TOKEN" in warning and "API_TOKEN" not in warning for warning in second.warnings] == [True]
    third = stack.wait(stack.call(Rerun(first.id, caller_env={"MY_TOKEN": "again", "MODE": "no"})))
    assert (stack.output(third), third.warnings) == (b"new hunter3 caller again a b\n", [])
    until(lambda: not stack.files_holding(b"s3cret"), "the caller's secret to be gone")


def test_a_task_that_has_left_its_files_reruns_only_if_it_had_started(stack):
    define(stack, test="test -e fixed")
    skipped = stack.wait(stack.call(RunTask(name="deploy")))
    (stack.root / "fixed").touch()
    succeeded = stack.wait(stack.call(RunTask(name="deploy")))
    (stack.root / "termbus.toml").write_text("tasks.deploy = {")
    with refused("NOT_FOUND", "termbus.toml, line 1"):
        stack.call(Rerun(succeeded.id))
    (stack.root / "termbus.toml").unlink()
    with refused("CONFLICT", "no longer in its files"):
        stack.call(Rerun(skipped.id))
    again = stack.wait(stack.call(Rerun(succeeded.id)))
    assert (log(stack), again.task) == (["deploy", "deploy"], "deploy")
    assert ["no longer in its files" in warning for warning in again.warnings] == [True]


def test_a_rerun_of_a_skipped_command_warns_unless_it_is_told_what_to_wait_for(stack):
    skipped = stack.wait(stack.start("true", after=[stack.start("false").id]))
    assert "was skipped" in stack.cli("rerun", skipped.id).stderr
    gate = stack.start("cat", stdin="pipe", name="gate")
    done = stack.cli("rerun", skipped.id, "--after", "gate")
    assert (stack.call(Get(done.stdout.strip())).blocked_by, done.stderr) == ([gate.id], "")


def test_a_merge_on_the_bus_changes_the_fields_that_its_message_has(stack):
    stack.call(SaveTask(name="slow", task=TaskDefinition(shell="true", timeout=9, recording=False, group="disk")))
    args = {"name": "slow", "task": {"timeout": None, "recording": True, "grace": 1}, "merge": True}
    with bare_socket(stack.connection["control"], zmq.REQ) as socket:
        socket.send(msgpack.packb({"v": 1, "op": "save_task", "args": args}))
        assert msgpack.unpackb(socket.recv())["ok"]
    assert stack.call(GetTask(name="slow")).task == TaskDefinition(shell="true", group="disk", grace=1)


@pytest.mark.crash
def test_a_task_is_still_one_thing_after_the_broker_is_killed(cold_stack, stack):
    define(stack, build=f"{GATED}; exit $CODE")
    stopped, failing = (stack.call(RunTask(name="deploy", env={"CODE": code})) for code in "03")
    until((stack.root / "waiting").exists)
    before = {name: (run.id, run.blocked_by) for name, run in steps(stack, stopped).items()}
    stack.crash("broker")
    assert {name: (run.id, run.blocked_by) for name, run in steps(stack, stopped).items()} == before
    stack.call(Stop(stopped.id))
    assert statuses(stack, stopped) == ["stopped"] * 3
    (stack.root / "go").touch()
    assert stack.wait(failing).failed_step == steps(stack, failing)["build"].id
    again = stack.wait(stack.call(Rerun(stopped.id)))
    assert (again.status, log(stack)) == ("succeeded", ["test", "deploy"])


@pytest.mark.crash
def test_a_stop_that_no_worker_heard_of_is_finished_by_the_next_broker(cold_stack, stack):
    define(stack, build=GATED)
    task = stack.call(RunTask(name="deploy"))
    until((stack.root / "waiting").exists)
    supervisor = psutil.Process(stack.service("supervisor").pid)
    supervisor.suspend()
    try:
        stack.crash("ptyworker-1", replaced=False)
        with refused("UNAVAILABLE"):
            stack.call(Stop(task.id), retry=0)
        stack.crash("broker", replaced=False)
    finally:
        supervisor.resume()
    until(lambda: statuses(stack, task) == ["stopped"] * 3, "the step to be stopped too")

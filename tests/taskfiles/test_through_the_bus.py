import json
import subprocess

import pytest

from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.catalog import Get, ListActivity, ListRuns, Stop
from termbus_contracts.operations.stacks import GetStack, StackDown
from termbus_contracts.operations.tasks import DryRun, ListTasks, RunTask, SaveTask, TaskDefinition


def runs(stack):
    return stack.call(ListRuns()).runs


def refusal(stack, request):
    with pytest.raises(TermbusError) as caught:
        stack.call(request)
    return caught.value


def test_a_saved_task_runs_after_a_real_npm_script_and_its_secret_is_told_to_nobody(stack):
    scripts = {"prebuild": "echo hook > log", "build": "echo build >> log"}
    (stack.root / "package.json").write_text(json.dumps({"scripts": scripts}))
    (stack.root / "Procfile").write_text("web: touch started\n")
    (stack.root / ".env").write_text("API_TOKEN=hunter2\n")
    task = TaskDefinition(shell="test -t 1 && echo ${#API_TOKEN} >> log", needs=["build"], env_file=".env")
    assert stack.call(SaveTask(name="ship", task=task)).needs == ["build"]
    assert refusal(stack, SaveTask(name="ship", task=task)).code == "CONFLICT"
    listing = stack.call(ListTasks())
    assert [task.name for task in listing.tasks] == ["ship", "prebuild", "build", "web"]
    assert runs(stack) == []

    run = stack.wait(stack.call(RunTask(name="ship")))
    assert (run.status, run.task, run.pty) == ("succeeded", "ship", True)
    assert [stack.call(Get(id)).argv for id in run.after] == [["npm", "run", "build"]]
    assert (stack.root / "log").read_text() == "hook\nbuild\n7\n"
    assert not (stack.root / "started").exists()
    logs = [path.read_text() for path in stack.home.glob("logs/*")]
    assert "hunter2" not in repr([listing, runs(stack), stack.call(ListActivity()), logs])


def test_a_failed_step_skips_what_needs_it_and_a_refused_task_starts_nothing(stack):
    (stack.root / "termbus.toml").write_text("""
        tasks.broken = { shell = "exit 7" }
        tasks.fine = { shell = "mkdir out" }
        tasks.inside = { shell = "touch made", cwd = "out", needs = ["fine"] }
        tasks.next = { shell = "touch ran", needs = ["broken"] }
        tasks.all = { needs = ["next", "inside"] }
        tasks.loop = { shell = "true", needs = ["fine", "loop"] }
    """)
    assert "loop -> loop" in refusal(stack, RunTask(name="loop")).message
    assert refusal(stack, RunTask(name="nxet")).code == "NOT_FOUND"
    assert runs(stack) == []

    stack.call(RunTask(name="all", cwd=str(stack.root)))
    assert {run.name: stack.wait(run).status for run in runs(stack)} == {
        "broken": "failed",
        "next": "skipped",
        "fine": "succeeded",
        "inside": "succeeded",
        "all": "skipped",
    }
    assert (stack.root / "out/made").exists()
    assert not (stack.root / "ran").exists()


def test_a_dry_run_is_not_a_run_and_is_busy_while_its_group_is_held(stack):
    line = """echo would; echo '{"type": "result"}' >&$TERMBUS_RECORDS_FD"""
    task = TaskDefinition(argv=["sleep", "600"], group="disk", dry_run=["bash", "-c", line])
    stack.call(SaveTask(name="wipe", task=task))
    activity = stack.call(ListActivity())
    result = stack.call(DryRun(name="wipe"))
    assert (result.exit_code, result.stdout, result.records) == (0, b"would\n", [{"type": "result"}])
    assert [plan.argv for plan in result.plans] == [["sleep", "600"]]
    assert (runs(stack), stack.call(ListActivity())) == ([], activity)

    holder = stack.call(RunTask(name="wipe"))
    assert refusal(stack, DryRun(name="wipe")).code == "BUSY"
    stack.call(Stop(holder.id))
    assert stack.call(DryRun(name="wipe")).executed


def test_a_task_from_a_folder_above_gets_past_less_and_its_password_is_not_listed(stack):
    git = ["git", "-C", stack.root, "-c", "user.name=A", "-c", "user.email=a@b"]
    for words in (["init"], ["config", "core.pager", "less -+F"], ["commit", "--allow-empty", "-m", "first"]):
        subprocess.run([*git, *words], check=True, capture_output=True)
    task = {"label": "log", "type": "shell", "command": "git log && printf '%s,' >seen ${input:key}"}
    inputs = [{"id": "key", "type": "promptString", "password": True}]
    (stack.root / ".vscode").mkdir()
    (stack.root / ".vscode/tasks.json").write_text(json.dumps({"tasks": [task], "inputs": inputs}))
    request = RunTask(name="log", cwd=str(stack.root / ".vscode"), search_up=True)
    request.args, request.inputs = ["a b"], {"key": "hunter2 $x"}
    run = stack.wait(stack.call(request))
    assert (run.status, run.pty, (stack.root / "seen").read_text()) == ("succeeded", True, "hunter2 $x,a b,")
    assert "hunter2" not in repr([runs(stack), stack.call(ListActivity())])


def test_a_task_waits_for_a_background_tasks_pattern_and_leaves_one_copy_up(stack):
    matcher = {"background": {"beginsPattern": "^compiling", "endsPattern": r"^built (?<files>\d+)$"}}
    watch = {"label": "watch", "isBackground": True, "problemMatcher": matcher}
    watch["command"] = "echo compiling; echo watch >> log; echo built 3; cat"
    test = {"label": "test", "command": "echo test >> log", "dependsOn": "watch"}
    (stack.root / ".vscode").mkdir()
    (stack.root / ".vscode/tasks.json").write_text(json.dumps({"type": "shell", "tasks": [watch, test]}))
    assert [stack.wait(stack.call(RunTask(name="test"))).status for _ in range(2)] == ["succeeded"] * 2
    assert (stack.root / "log").read_text() == "watch\ntest\ntest\n"
    [kept] = stack.call(GetStack()).tasks
    assert (kept.name, kept.state) == ("watch", "ready")
    stack.call(StackDown())
    assert stack.call(Get(kept.run)).status == "stopped"

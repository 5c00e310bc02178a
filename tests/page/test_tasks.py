"""Saved tasks in the side bar: their lines and steps, their arguments, and changing them."""

import json
import re
import tomllib

from playwright.sync_api import expect

from termbus_contracts.operations.catalog import ListRuns, Stop
from termbus_contracts.operations.tasks import RunTask
from tests.page.test_workbench import MARKUP, form
from tests.support.waiting import until

WAIT_FOR = "until [ -e {} ]; do sleep 0.02; done"
DEPLOY = f"""
[tasks.build]
shell = "{WAIT_FOR.format("built")}; exit $(cat built)"
[tasks."{MARKUP}"]
shell = "trap '{WAIT_FOR.format("let-go")}; exit' TERM INT HUP; echo trapped; while :; do sleep 0.02; done"
grace = 60
[tasks.test]
argv = ["true"]
needs = ["build"]
[tasks.deploy]
argv = ["echo", "deployed"]
needs = ["test", "{MARKUP}"]
"""


def item(window, name):
    return window.page.locator(".task").filter(has=window.task(name))


def lines(window, name):
    return item(window, name).get_by_title("Open in a tab")


def runs_of(stack, task):
    return [run for run in stack.call(ListRuns()).runs if run.task == task]


def saved(stack):
    return tomllib.loads((stack.root / "termbus.toml").read_text())["tasks"]


def choose(window, task, command):
    """From the task's menu, by keyboard."""
    window.button(f"More for {task}").press("Enter")
    window.page.get_by_role("menuitem", name=command, exact=True).press("Enter")


def test_a_task_and_its_steps_wait_fail_stop_and_restart_as_one(new_window, stack):
    (stack.root / "termbus.toml").write_text(DEPLOY)
    window = new_window().visit(stack.start("true"))
    window.task("deploy").dblclick()
    shown = lines(window, "deploy")
    running = [re.compile("build Running"), re.compile(r"test Queued\s+waits for build"), re.compile("> Running")]
    expect(shown).to_contain_text([f"waits for test and {MARKUP}", *running])
    assert len(runs_of(stack, "deploy")) == 1
    expect(lines(window, "build")).to_have_count(0)
    shown.first.press("Enter")
    expect(window.pane.get_by_role("list", name="Steps of deploy").get_by_role("listitem")).to_contain_text(running)
    assert window.violations(".tasks") == window.violations(".pane-steps") == []

    stack.expect(runs_of(stack, MARKUP)[0], "trapped")
    (stack.root / "code").write_text("3")
    (stack.root / "code").rename(stack.root / "built")
    why = "build failed with code 3"
    expect(shown).to_contain_text([why, "Failed with code 3", why, "Running"])
    window.button("Stop task", item(window, "deploy")).press("Enter")
    expect(window.button("Stopping…")).to_have_count(2)
    window.page.reload()
    expect(shown.last).to_contain_text("Stopping…")
    (stack.root / "let-go").touch()
    expect(shown.last).to_contain_text("Stopped")

    window.show("Runs")
    expect(window.page.locator(".row .name")).to_have_text(["deploy", "build", "test", MARKUP, "true"])
    expect(window.page.locator(".row.nested")).to_have_count(3)
    assert window.violations(".sidebar") == []
    window.show("Tasks")
    (stack.root / "built").unlink()
    window.button("Restart", window.pane).dblclick()
    expect(shown).to_contain_text(["waits for", *running])
    assert [run.status for run in runs_of(stack, "deploy")] == ["queued", "skipped"]
    expect(window.page.locator("img")).to_have_count(0)


def test_a_tasks_lines_are_its_own_whoever_started_it_and_however_long_ago(new_window, stack):
    (stack.root / "Makefile").write_text("build:\n\t@exit 4\n")
    (stack.root / "sub").mkdir()
    (stack.root / "sub/termbus.toml").write_text('[tasks.nap]\nargv = ["false"]\n')
    stack.cli("task", "build", check=False)
    (stack.root / "termbus.toml").write_text('[tasks.build]\nargv = ["true"]\n[tasks.nap]\nargv = ["sleep"]\n')
    naps = [stack.call(RunTask(name="nap", cwd=str(stack.root), args=[time])) for time in ("100", "200")]
    stack.call(RunTask(name="nap", cwd=str(stack.root / "sub")))
    for _ in range(230):
        stack.start("true", after=[naps[1].id])
    window = new_window().visit(naps[0])
    expect(lines(window, "make:build")).to_contain_text("Failed with code 2")
    expect(lines(window, "build")).to_have_count(0)
    expect(lines(window, "nap")).to_contain_text(["sleep 200 Running", "sleep 100 Running"])
    expect(window.page.get_by_title("Running or queued")).to_have_text("232")
    stack.call(Stop(naps[0].id))
    expect(lines(window, "nap")).to_have_count(1)
    expect(window.page.get_by_title("Running or queued")).to_have_text("231")


def test_arguments_and_inputs_are_asked_for_by_a_run_a_dry_run_and_a_restart(new_window, stack):
    (stack.root / ".vscode").mkdir()
    inputs = [
        {"id": "stage", "type": "pickString", "description": "Stage", "options": ["test", "live"]},
        {"id": "key", "type": "promptString", "description": MARKUP, "password": True},
    ]
    task = {"label": "ship", "type": "process", "command": "echo", "args": ["${input:stage}", "${input:key}"]}
    (stack.root / ".vscode/tasks.json").write_text(json.dumps({"version": "2.0.0", "tasks": [task], "inputs": inputs}))
    slow = f"""{WAIT_FOR.format("go")}; printf '\\033[31mold\\r\\033[Kwould\\033]0;title\\a say %s\\n'"""
    (stack.root / "termbus.toml").write_text(f"[tasks.say]\nargv = ['echo']\ndry_run = '''{slow} '''\n")
    window = new_window().visit(stack.start("true"))

    window.task("ship").press("Enter")
    assert window.violations("dialog") == []
    window.dialog.get_by_label("Stage").select_option("live")
    password = window.dialog.get_by_label(MARKUP)
    expect(password).to_have_attribute("type", "password")
    password.fill("s3cret")
    window.fill(window.dialog, Arguments="'two  words")
    window.keyboard.press("Enter")
    expect(window.dialog.get_by_role("alert")).to_contain_text("quote")
    window.fill(window.dialog, Arguments="'two  words' $HOME")
    window.keyboard.press("Enter")
    lines(window, "ship").click()
    window.sees("live s3cret two  words $HOME")
    window.click("Restart")
    password.fill("other")
    window.keyboard.press("Enter")
    window.sees("live other two  words $HOME")

    window.button("Dry run of ship").dblclick(delay=100)
    window.dialog.get_by_label("Arguments").press("Enter")
    expect(window.dialog).to_contain_text(re.compile("test.*Nothing was run"))
    window.page.mouse.click(5, 5)
    expect(window.dialog).to_have_count(0)
    choose(window, "say", "Dry run with arguments…")
    window.enter("hello")
    expect(window.dialog).to_contain_text("in progress")
    (stack.root / "go").touch()
    assert until(window.dialog.locator("pre").text_content) == "would say hello"
    assert window.violations("dialog") == []


def test_saving_editing_and_deleting_change_only_what_was_asked(new_window, stack):
    (stack.root / "api").mkdir()
    (stack.root / "package.json").write_text("{")
    others = {"needs": ["t0"], "env": {"A": "1"}, "dry_run": "true", "timeout": 5}
    (stack.root / "termbus.toml").write_text(
        "".join(f'[tasks.t{number}]\nargv = ["true"]\n' for number in range(30))
        + '[tasks."a/b"]\nshell = "old"\ncwd = "api"\nneeds = ["t0"]\nenv = {A = "1"}\ndry_run = "true"\ntimeout = 5\n'
    )
    window = new_window().visit(stack.start("true"))
    window.failures_expected = True
    expect(window.page.get_by_text("package.json, line 1")).to_be_in_viewport(ratio=1)

    window.fill(form(window), Command="echo new", Name="fresh", Folder="nowhere")
    window.click("Save")
    expect(form(window).get_by_role("alert")).to_contain_text("nowhere does not exist")
    assert "fresh" not in saved(stack)
    window.fill(form(window), Name="a/b", Folder="")
    window.click("Save")
    window.click("Replace")
    expect(form(window).get_by_role("status")).to_have_text("Saved a/b to termbus.toml.")
    assert saved(stack)["a/b"] == {"argv": ["echo", "new"], **others}

    choose(window, "a/b", "Edit…")
    expect(window.dialog.get_by_label("Command")).to_have_value("echo new")
    assert window.violations("dialog") == []
    window.dialog.get_by_role("checkbox").uncheck()
    window.fill(window.dialog, Needs="t1 t2", Folder="api")
    window.keyboard.press("Enter")
    expect(window.dialog).to_have_count(0)
    assert saved(stack)["a/b"] == others | {"argv": ["echo", "new"], "needs": ["t1", "t2"], "cwd": "api", "pty": False}

    choose(window, "t1", "Delete…")
    expect(window.dialog).to_contain_text("It is needed by a/b.")
    window.click("Delete")
    expect(window.task("t1")).to_have_count(0)
    assert "t1" not in saved(stack)
    expect(window.task("a/b")).to_be_disabled()


def test_the_form_gives_a_shell_what_only_a_shell_can_run(new_window, stack):
    (stack.root / "setup").write_text("echo sourced\n")
    window = new_window().visit(stack.start("true"))
    for line, output in (("echo x{a,b}", "xa xb"), ("source setup", "sourced")):
        window.fill(form(window), Command=line)
        window.click("Run in a tab")
        window.sees(output)
    window.fill(form(window), Command="cd .")
    window.button("Run").dblclick(delay=100)
    expect(window.page.locator(".latest-run + .task-run")).to_contain_text("Succeeded")
    expect(window.page.locator(".latest-run")).to_have_text("cd .")
    assert len(stack.call(ListRuns(search="cd .")).runs) == 1

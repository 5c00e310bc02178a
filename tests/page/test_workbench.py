"""Tasks, the lists, workspaces, signing in, and what the page does with hostile text."""

import json
import re
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.request import Request, urlopen

import pytest
from playwright.sync_api import expect

from termbus._bus.bus import Bus
from termbus._bus.home import Home
from termbus_contracts.runs import RunSpec
from tests.support.waiting import until

MARKUP = "<img src=x onerror=alert(1)>"
REPORTS = """
import json, os, time
def emit(**record):
    os.write(int(os.environ["TERMBUS_RECORDS_FD"]), json.dumps(record).encode() + b"\\n")
emit(type="progress", current=1, total=4, message="linking")
while not os.path.exists("go"):
    time.sleep(0.02)
emit(type="prompt", message="A word, please")
emit(type="result", message=input("Say what? "))
"""


def form(window):
    return window.page.get_by_role("form", name="Run a command")


def test_npm_run_check_streams_and_stop_leaves_no_process(new_window, stack):
    (stack.root / "package.json").write_text(json.dumps({"scripts": {"check": "node check.js"}}))
    (stack.root / "check.js").write_text("let n = 0; setInterval(() => n < 3 && console.log('checked', ++n), 50)")
    (stack.root / ".npmrc").write_text("update-notifier=false\n")
    window = new_window().visit(stack.start("true"))
    window.fill(form(window), Command="npm run check")
    expect(form(window).get_by_role("listitem")).to_have_text(["npm", "run", "check"])
    window.click("Run in a tab")
    window.sees("checked 1", "checked 3")
    run = window.run
    window.keyboard.press("Control+Shift+X")
    expect(window.tabs).to_have_count(1)
    assert stack.get(run).status == "running"
    window.page.get_by_title("Open in a tab").click()
    window.sees("checked 3")
    window.click("Stop task", window.pane)
    expect(window.pane).to_contain_text("Stopped")
    assert not stack.processes()
    expect(window.task("check")).to_be_visible()


def test_a_saved_task_shows_one_summary_line_that_expands_or_opens(window, stack):
    (stack.root / "report.py").write_text(REPORTS)
    (stack.root / "termbus.toml").write_text('# Ours.\n[tasks.ship]\nargv = ["false"]\ndry_run = "echo would ship"\n')
    window.fill(form(window), Command=f"{sys.executable} report.py", Name="report")
    window.click("Dry run")
    expect(window.dialog).to_contain_text("Nothing was run")
    window.click("Done")
    window.click("Save")
    window.task("report").click()
    saved = (stack.root / "termbus.toml").read_text()
    assert saved.startswith("# Ours.")
    assert tomllib.loads(saved)["tasks"]["report"]["argv"] == [sys.executable, "report.py"]

    line = window.page.get_by_title("Open in a tab")
    expect(line).to_have_text(re.compile(r"Running \d+s 25% linking"))
    (stack.root / "go").touch()
    expect(line).to_contain_text("Wants input")
    expect(window.page.get_by_text("Say what?")).to_have_count(0)
    window.click("Output of report")
    inline_output = window.page.locator(".inline-output")
    expect(inline_output).to_contain_text("Say what?")
    inline_output.click()
    window.enter("all good")
    expect(line).to_have_text(re.compile("Succeeded .* all good"))
    line.click()
    window.sees("Say what? all good")

    window.click("Dry run of ship")
    expect(window.dialog.locator("pre")).to_contain_text("would ship")


def test_the_form_says_what_is_wrong_and_keeps_what_was_typed(window):
    window.failures_expected = True
    window.fill(form(window), Command="echo 'open")
    window.click("Run")
    expect(form(window).get_by_role("alert")).to_contain_text("quote")
    window.fill(form(window), Command="echo a | tr a b", Folder="nowhere")
    window.click("Run")
    expect(window.page.locator(".tasks")).to_contain_text(re.compile("nowhere"))
    window.fill(form(window), Folder="")
    window.click("Run in a tab")
    window.sees("b")


def test_a_piped_task_has_line_ends_echo_and_an_interrupt(new_window, stack):
    script = "trap 'echo interrupted; exit 1' INT; printf 'one\\ntwo\\n'; while read line; do echo got $line.; done"
    window = new_window().visit(stack.start("sh", "-c", script, stdin="pipe"))
    window.sees("one", "two")
    window.keyboard.type("hellp")
    window.keyboard.press("Backspace")
    window.keyboard.type("o\n")
    window.sees("hello", "got hello.")
    window.keyboard.press("Control+c")
    window.sees("interrupted")


def test_a_lagging_view_of_a_piped_task_says_what_it_skipped_and_offers_the_log(new_window, stack):
    run = stack.start("seq", "2000000")
    stack.wait(run)
    window = new_window().visit(run)
    window.sees("2000000")
    with window.page.expect_download() as download:
        window.page.get_by_role("button", name=re.compile(r"\d+ MB skipped")).click()
    assert Path(download.value.path()).read_bytes() == stack.output(run)


def test_runs_from_scripts_show_as_rows_and_in_the_activity_log(window, stack):
    window.show("Runs")
    sleeper = stack.start("sh", "-c", "echo dozing; sleep 100", name="sleeper")
    stack.start("false", name="broken")
    expect(window.row("sleeper")).to_contain_text(re.compile(r"Running \d+s \d+% CPU · [\d.]+ [kM]B"))
    expect(window.row("broken")).to_contain_text("Failed with code 1")
    names = window.page.locator(".row .name")
    window.page.get_by_label("Show", exact=True).select_option("Failed")
    expect(names).to_have_text(["broken"])
    window.page.get_by_label("Show", exact=True).select_option("All")
    window.page.get_by_label("Filter runs").fill("DOZING")
    expect(names).to_have_text(["sleeper"])
    window.row("sleeper").hover()
    window.click("Stop task")
    assert stack.wait(sleeper).status == "stopped"
    with window.page.expect_download() as download:
        window.click("Download log")
    assert Path(download.value.path()).read_bytes() == b"dozing\n"
    window.click("Run again")
    expect(names).to_have_text(["sleeper", "sleeper"])

    window.show("Activity")
    window.row("sleeper").filter(has_text="Stopped").click()
    window.sees("dozing")
    assert window.run.id == sleeper.id
    window.command("Replay recording")
    expect(window.page.locator(".replay")).to_contain_text("dozing")


@pytest.mark.usefixtures("cold_stack")
def test_ten_thousand_runs_scroll_with_only_a_screenful_drawn(new_window, stack):
    stack.start("sleep", "1000", name="run 0", group="one at a time")

    def queue(numbers):
        with Bus(Home.find(stack.home)) as bus:
            for number in numbers:
                bus.call(RunSpec(argv=["true"], cwd=str(stack.root), name=f"run {number}", group="one at a time"))

    queue([1])
    # Several callers keep the broker busy, which halves the wait.
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(queue, (range(start, 9999, 16) for start in range(2, 18))))
    window = new_window().visit(stack.start("true", name="run 9999", group="one at a time"))
    window.show("Runs")
    expect(window.row("run 9999")).to_be_visible()
    scroller = window.page.locator(".virtual-list")
    until(lambda: scroller.evaluate("list => list.scrollTop = list.scrollHeight") and window.row("run 1").count())
    expect(scroller.get_by_role("listitem").last).to_have_attribute("aria-setsize", "10000")
    assert scroller.get_by_role("listitem").count() < 50
    window.page.get_by_label("Filter runs").fill("run 4321")
    expect(scroller.locator(".name")).to_have_text(["run 4321"])


@pytest.mark.usefixtures("cold_stack")
def test_a_workspace_is_added_given_a_process_and_removed(window, stack, tmp_path):
    (tmp_path / "shop/api").mkdir(parents=True)
    window.command("Add workspace")
    window.fill(window.dialog, Folder=str(tmp_path / "shop"))
    window.click("Add")
    expect(window.button("Workspace: shop")).to_be_visible()
    window.click("Choose a profile or folder")
    window.page.get_by_role("menuitem", name="New terminal in a folder").click()
    window.dialog.get_by_label("Profile").select_option("bash")
    window.fill(window.dialog, Folder="api")
    window.click("Open")
    expect(window.tabs.last).to_contain_text("shop/api")
    assert window.run.profile == "bash"

    window.click("Process")
    window.click("Set process…")
    window.fill(window.dialog, Command="sh -c 'echo serving; cat'")
    window.click("Save", window.dialog)
    expect(window.page.get_by_role("heading", name="Process not running")).to_be_visible()
    window.click("Start process")
    window.sees("serving")
    first = window.run
    window.click("Restart process")
    expect(window.pane).not_to_have_attribute("data-run", first.id)
    window.sees("serving")
    window.click("Stop process")
    expect(window.pane).to_contain_text("Process not running")

    window.command("Switch to workspace work")
    expect(window.page.get_by_role("heading", name="No process is set")).to_be_visible()
    for name in ("shop", "work"):
        window.command(f"Switch to workspace {name}")
        window.command("Remove this workspace")
        window.click("Remove")
        expect(window.dialog).to_have_count(0)
        expect(window.button(f"Workspace: {name}")).to_have_count(0)
    expect(window.page.get_by_role("main").get_by_role("heading", name="Select a workspace")).to_be_visible()


def test_markup_stays_text_everywhere(window, stack):
    record = json.dumps({"type": "result", "message": MARKUP})
    script = f"printf '\\033]0;%s\\a%s\\n' '{MARKUP}' '{MARKUP}'; echo '{record}' >/dev/fd/$TERMBUS_RECORDS_FD; cat"
    stack.start("sh", "-c", script, name=MARKUP, pty=True)
    for view in ("Runs", "Activity"):
        window.show(view)
        window.row(MARKUP).locator(".row-main").click()
    window.sees(MARKUP)
    expect(window.tabs.last).to_contain_text(MARKUP)
    expect(window.pane.locator(".pane-bar")).to_contain_text(MARKUP)
    window.command(f"Go to {MARKUP}")
    expect(window.page.locator(".group-buttons")).to_contain_text(MARKUP)
    window.click("Stop task", window.pane)
    expect(window.button("Restart")).to_be_visible()
    window.command("Delete run")
    expect(window.dialog).to_contain_text(MARKUP)
    window.keyboard.press("Escape")
    (stack.root / "termbus.toml").write_text(f'[tasks."{MARKUP}"]\nargv = ["echo", "{MARKUP}"]\n')
    window.command("Show tasks")
    expect(window.task(MARKUP).locator("code")).to_contain_text(MARKUP)
    expect(window.page.locator("img")).to_have_count(0)


def test_a_missing_or_wrong_token_is_told_how_to_get_the_link(new_window, stack):
    window = new_window()
    window.failures_expected = True
    policy = window.page.goto(stack.url).headers["content-security-policy"]
    assert {"default-src 'none'", "frame-ancestors 'none'"} <= set(policy.split("; "))
    expect(window.page.get_by_role("main")).to_contain_text(re.compile("Open termbus with its link.*termbus url"))
    assert window.violations() == []
    window.page.goto(f"{stack.url}#token=wrong")
    expect(window.page.get_by_role("main")).to_contain_text(re.compile("no longer works.*termbus url"))

    asking = Request(f"{stack.url.rstrip('/')}/api/tickets", b"{}", {"Authorization": f"Bearer {stack.token}"})
    window.page.goto("about:blank")
    with urlopen(asking) as answer:
        window.page.goto(f"{stack.url}#ticket={json.load(answer)['ticket']}")
    window.sees("$")
    assert "#" not in window.page.url
    window.page.reload()
    window.sees("$")
    assert not [log for log in stack.home.glob("logs/*") if stack.token in log.read_text()]


def test_axe_finds_nothing_serious_in_either_theme(window, stack):
    (stack.root / "termbus.toml").write_text('[tasks.wait]\nargv = ["cat"]\n')
    stack.start("false")
    window.page.locator(".tasks").hover()
    window.task("wait").click()
    window.page.get_by_title("Open in a tab").click()
    window.new_terminal("Control+Shift+Backslash")
    for other_theme in ("light", "dark"):
        for view in ("Runs", "Activity", "Tasks"):
            window.show(view)
            assert window.violations() == []
        for opener in ("Settings", "All commands (Ctrl+Shift+P)", "Workspace: work"):
            window.click(opener)
            assert window.violations() == []
            window.keyboard.press("Escape")
        window.command(f"Use the {other_theme} theme")


def test_a_page_that_opens_later_shows_which_task_waits_for_a_person(new_window, stack):
    run = stack.start(shell="seq 100 | less", name="paged", pty=True)
    until(lambda: stack.get(run).substate == "waiting")
    window = new_window().visit()
    window.show("Runs")
    expect(window.row("paged")).to_contain_text("Wants input")
    stack.type(run, "q")
    expect(window.row("paged")).to_contain_text("Succeeded")

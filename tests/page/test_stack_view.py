"""A stack's view: its processes, their buttons and their merged log."""

import os
import re
import signal
import sys

from playwright.sync_api import expect

from termbus_contracts.operations.catalog import Get
from termbus_contracts.operations.stacks import GetStack, StackUp

MARKUP = "<img src=x onerror=alert(1)>"
STACK = f"""
[processes.web]
shell = "echo \\"serving for $WHO\\"; exec {sys.executable} -u -m http.server -b 127.0.0.1 $PORT"
port = "auto"
ready = {{ port = true }}

[processes.worker]
shell = "printf '\\\\033[31m{MARKUP}\\\\033[m\\\\nno line feed'; exec sleep 600"
needs = ["web"]

[processes.broken]
shell = "echo no database; exit 3"
max_restarts = 1
"""


def test_a_stack_in_no_workspace_is_watched_and_controlled_by_keyboard(window, stack):
    folder, page = str(stack.user_home), window.page
    (stack.user_home / "termbus.toml").write_text(STACK)
    port = stack.call(StackUp(cwd=folder, env={"WHO": "the caller"})).processes[0].port
    window.keyboard.press("Control+Shift+H")
    card = page.get_by_role("list", name="Stacks").locator(".card")
    expect(card).to_contain_text(re.compile("user.*2 ready, 1 failed.*no line feed"))
    expect(page.get_by_role("region", name="Overview")).to_contain_text("1 process has failed")
    assert window.violations(".view") == []
    for key in ("ArrowDown", "Enter"):
        window.keyboard.press(key)

    rows, lines = page.get_by_role("list", name="Processes").get_by_role("listitem"), page.locator(".log-line")
    expect(rows).to_contain_text([f":{port}", "Ready", re.compile("Failed.*1 restart.*code 3")])
    expect(rows.first.get_by_role("link")).to_have_attribute("href", f"http://127.0.0.1:{port}/")
    expect(lines).to_contain_text(["webserving for the caller", f"worker{MARKUP}", "workerno line feed"])
    expect(lines.filter(has_text="broken")).to_contain_text(["no database", "Failed with code 3"] * 2)
    expect(page.locator("img")).to_have_count(0)
    page.get_by_role("textbox", name="Filter the log").fill("SRC=")
    expect(lines).to_have_count(0)
    page.get_by_role("textbox", name="Filter the log").fill("src=x onerror=alert(")
    expect(lines).to_contain_text([MARKUP])
    for other_theme in ("light", "dark"):
        assert window.violations(".view") == []
        window.command(f"Use the {other_theme} theme")
    page.get_by_role("textbox", name="Filter the log").fill("")
    page.get_by_role("combobox", name="Process").select_option("web")
    expect(lines.filter(has_text="worker")).to_have_count(0)

    window.button("Stop web").press("Enter")
    expect(rows).to_contain_text(["Stopped", "Stopped", "Failed"])
    expect(window.button("Stop web")).to_be_focused()
    window.button("Start web").press("Enter")
    expect(lines.filter(has_text="serving for the caller")).to_have_count(2)
    window.button("Down").press("Enter")
    expect(rows).to_contain_text(["Stopped"] * 3)
    assert not stack.call(GetStack(cwd=folder)).up
    window.button("Up").press("Enter")
    expect(rows).to_contain_text(["Ready", "Ready", "Failed"])
    expect(lines.filter(has_text="serving for the caller")).to_have_count(3)
    window.button("worker").press("Enter")
    window.sees(MARKUP)

    # The tab follows the stack's own restart, and keeps the keyboard.
    crashed = window.run
    os.kill(crashed.pid, signal.SIGKILL)
    expect(window.pane).not_to_have_attribute("data-run", crashed.id)
    window.sees("no line feed")
    window.enter(" typed")
    window.sees("no line feed typed")
    expect(window.tabs).to_have_count(2)


def test_the_workspaces_stack_is_offered_while_it_is_down_and_a_fault_in_its_file_is_shown(new_window, stack):
    file = stack.root / "termbus.toml"
    file.write_text('[processes.api]\nargv = ["sleep", "600"]\n')
    window = new_window().visit()
    window.failures_expected = True
    window.sees("$")
    window.click("Stack")
    view = window.page.get_by_role("region", name="Stack: work")
    expect(view).to_contain_text(re.compile("Down.*apiStopped"))
    file.write_text('[processes.api]\nargv = ["sleep", "600"]\nrestrat = "never"\n')
    window.click("Up")
    expect(view.get_by_role("alert")).to_contain_text("line 3")
    file.write_text('[processes.api]\nargv = ["sleep", "600"]\n')
    window.click("Start api")
    expect(view).to_contain_text("1 ready")
    assert stack.call(Get(stack.call(GetStack(workspace="work")).processes[0].run)).workspace == "work"

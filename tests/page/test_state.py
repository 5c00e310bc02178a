"""What the server knows and the page shows, in any window and after any reload, and how it is found again."""

import re
import socket
import time

import pytest
from playwright.sync_api import expect

from termbus_contracts.operations.catalog import Rerun, Stop
from termbus_contracts.operations.workspaces import RemoveWorkspace, StartProcess, UpdateWorkspace
from termbus_contracts.runs import RunSpec
from tests.support.waiting import until


def test_a_tab_follows_a_restart_from_anywhere_and_leaves_the_keyboard_alone(new_window, stack):
    ended = stack.wait(stack.start("sh", "-c", "echo pid $$", name="job"))
    here, there = new_window().visit(ended), new_window().visit(ended)
    expect(there.button("Restart")).to_be_visible()
    here.click("Restart")
    expect(here.pane).not_to_have_attribute("data-run", ended.id)
    second = stack.wait(here.run)
    there.sees(f"pid {second.pid}")

    shell = there.new_terminal()
    third = stack.wait(stack.call(Rerun(second.id)))
    here.sees(f"pid {third.pid}")
    expect(there.tabs.first.locator(".tab")).to_have_attribute("data-tab", f"run:{third.id}")
    there.enter("echo still here")
    there.sees("still here")
    assert (there.run.id, there.tabs.count()) == (shell.id, 2)


def test_a_workspace_has_any_name_and_says_what_became_of_it(new_window, stack, tmp_path):
    (root := tmp_path / "Café été projet").mkdir()
    window = new_window().visit(stack.start("true"))
    window.failures_expected = True
    window.command("Add workspace")
    for folder, problem in ((" ", "Type the path"), ("shop", "whole path"), (root / "x", "cannot be a workspace")):
        window.fill(window.dialog, Folder=str(folder))
        window.keyboard.press("Enter")
        expect(window.dialog.get_by_role("alert")).to_contain_text(problem)
    window.fill(window.dialog, Folder=str(root))
    window.keyboard.press("Enter")
    expect(window.button("Workspace: Café été projet")).to_be_visible()
    shell = window.new_terminal()
    window.command("Rename this workspace")
    for name, problem in ((" ", "Type a name"), ("work", "choose another name")):
        window.fill(window.dialog, Name=name)
        window.keyboard.press("Enter")
        expect(window.dialog.get_by_role("alert")).to_contain_text(problem)
    window.fill(window.dialog, Name="<b>Thé</b> 茶")
    window.keyboard.press("Enter")
    stack.type(shell, "cd /usr\r")
    expect(window.tabs.last).to_have_text("bash <b>Thé</b> 茶 · usr")

    stack.call(RemoveWorkspace(shell.workspace))
    window.click("Restart")
    expect(window.page.locator(".toast")).to_contain_text("bash cannot start again, since its workspace was removed")

    stack.call(UpdateWorkspace("work", RunSpec(shell="echo serving; cat")))
    stack.call(StartProcess("work"))
    window.page.route("**/process/status", lambda route: route.abort())
    window.page.reload()
    window.click("Process")
    expect(window.page.get_by_role("main")).to_contain_text(re.compile("is not known.*termbus does not answer"))
    window.page.unroute("**/process/status")
    window.sees("serving")


def test_runs_have_dates_and_whole_reasons_and_each_filter_starts_at_the_top(new_window, stack):
    slow = stack.start("sleep", "100", name="slow", timeout=0.05)
    missing = stack.wait(stack.start("./" + "no-such-program-" * 12, name="missing"))
    held = stack.start("sleep", "100", name="held")
    for _ in range(40):
        stack.start("true", after=[held.id])
    stack.call(Stop(held.id))
    stack.wait(slow)
    window = new_window(locale="en-GB", timezone_id="UTC")
    window.page.clock.install(time=slow.created_at + 86400)
    window.visit(missing)
    reason = window.pane.get_by_text(missing.message)
    expect(reason).to_be_in_viewport(ratio=1)
    assert reason.evaluate("text => text.scrollWidth <= text.clientWidth")

    window.show("Runs")
    show, names = window.page.get_by_label("Show", exact=True), window.page.locator(".row .name")
    window.page.locator(".virtual-list").evaluate("list => list.scrollTop = 600")
    show.select_option("Stopped")
    expect(window.page.locator(".virtual-list li").first).to_have_attribute("aria-setsize", "41")
    expect(window.page.locator('[aria-posinset="1"]')).to_be_in_viewport()
    show.select_option("Failed")
    expect(names).to_have_text(["missing", "slow"])
    for view in ("Activity", "Runs"):
        window.show(view)
        reason = window.page.locator(".row").get_by_text(missing.message)
        if view == "Activity":
            window.page.locator(".virtual-list").evaluate("list => list.scrollTop = list.scrollHeight")
        reason.scroll_into_view_if_needed()
        expect(reason).to_be_in_viewport(ratio=0.99)
        assert reason.evaluate("text => text.scrollWidth <= text.clientWidth")
    day = time.gmtime(slow.created_at).tm_mday
    expect(window.row("slow").locator("time")).to_have_text(re.compile(rf"^{day} \w+"))


def test_the_active_tab_is_in_sight_after_a_reload(new_window, stack):
    for number in range(8):
        stack.start("sleep", "600", kind="terminal", name=f"a terminal with a long name, number {number}")
    window = new_window().visit()
    expect(window.tabs).to_have_count(8)
    until(lambda: window.page.evaluate("Object.values(sessionStorage).join()").count('"pane"') == 8)
    window.page.reload()
    expect(window.tabs.locator(".subtitle")).to_have_text(["work"] * 8)
    expect(window.page.locator(".dv-active-tab")).to_be_in_viewport(ratio=0.95)


@pytest.mark.usefixtures("cold_stack")
def test_windows_share_a_theme_and_another_port_has_the_same_layout(window, stack):
    window.failures_expected = True
    other = window.page.context.new_page()
    other.goto(stack.url)
    expect(other.locator("html")).to_have_attribute("data-theme", "dark")
    window.command("Use the light theme")
    expect(other.locator("html")).to_have_attribute("data-theme", "light")
    other.close()
    right = window.new_terminal("Control+Shift+Backslash")
    backup = stack.home / "pages.json"
    until(lambda: window.text() and backup.exists() and right.id in backup.read_text())
    assert stack.token not in backup.read_text()

    window.page.goto("about:blank")
    stack.down()
    window.check_errors_and_requests()
    # With its port taken, termbus picks another.
    with socket.create_server(("127.0.0.1", int(window.host.split(":")[1]))):
        stack.up()
    assert window.host not in stack.url
    window.host, window.urls = stack.url.split("/")[2], []
    window.visit()
    expect(window.button("Restart")).to_have_count(2)
    assert window.run.id == right.id
    expect(window.page.locator("html")).to_have_attribute("data-theme", "light")

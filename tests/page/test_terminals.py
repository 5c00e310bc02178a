"""Real shells in tabs: typing, sizes, reloads, several viewers, floods and a lost connection."""

import sys

import pytest
from playwright.sync_api import expect

from termbus_contracts.operations.catalog import ListRuns
from tests.support.waiting import until

COUNTS_REPLIES = r"""
import os, tty
tty.setraw(0)
queries = b"\x1b[c\x1b[>c\x1b[5n\x1b[6n\x1b[?2004$p\x1b]10;?\x07\x1b]11;?\x07"
heard = b""
os.write(1, b"ready\r\n")
while key := os.read(0, 1):
    if key == b"!":
        os.write(1, queries + b"asked\r\n")
    elif key == b"#":
        os.write(1, b"%d replies\r\n" % (heard.count(b"\x1b[") + heard.count(b"\x1b]")))
    else:
        heard += key
"""


def size_of(window):
    run = window.run
    return f"{run.rows} {run.cols}"


def test_a_shell_has_history_interrupts_and_the_size_of_its_pane(window, stack):
    (stack.root / "seen.txt").touch()
    window.enter("ls")
    window.sees("seen.txt")
    window.keyboard.press("ArrowUp")
    until(lambda: window.text().count("$ ls") == 2)
    window.keyboard.press("Control+u")
    window.enter("sleep 100")
    until(lambda: any(process.name() == "sleep" for process in stack.processes()))
    window.keyboard.press("Control+c")
    window.enter("echo code $?")
    window.sees("code 130")

    first = size_of(window)
    assert window.run.rows == window.pane.locator(".xterm-rows > div").count()
    window.page.set_viewport_size({"width": 900, "height": 500})
    until(lambda: size_of(window) != first)
    window.enter("stty size")
    window.sees(size_of(window))


def test_a_terminal_starts_at_the_size_that_it_keeps_and_tabs_never_mix(window, stack):
    first = window.run
    with window.page.expect_request("**/api/runs") as started:
        second = window.new_terminal("Control+Shift+Backslash")
    asked = started.value.post_data_json
    window.enter("echo second $(stty size)")
    window.sees(f"second {asked['rows']} {asked['cols']}")
    window.keyboard.press("Control+Shift+O")
    window.enter("echo first")
    window.sees("first")
    assert b"second" not in stack.output(first)
    assert b"first" not in stack.output(second)
    assert (stack.get(second).rows, stack.get(second).cols) == (asked["rows"], asked["cols"])


def test_a_reload_inside_vim_keeps_the_screen_and_what_is_behind_it(window, stack):
    window.enter("seq 200; vim -u NONE -N notes.txt")
    window.sees("~")
    window.keyboard.type("iwide 漢字 text")
    window.sees("wide 漢字 text")
    before = window.text()
    window.page.reload()
    until(lambda: window.text() == before)
    window.keyboard.press("Escape")
    window.keyboard.type(":wq\n")
    window.sees("199", "200", "$")
    assert (stack.root / "notes.txt").read_text() == "wide 漢字 text\n"
    for _ in range(8):
        window.keyboard.press("Shift+PageUp")
    window.sees("1", "2")


def test_modes_outlast_five_megabytes_and_a_reload(window):
    window.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    window.enter(r"echo behind; printf '\e[?1049h\e[?2004h\e[?1h'; seq 760000; cat -v; printf '\e[?1049l'")
    window.sees("760000")
    window.page.reload()
    window.sees("760000")
    window.page.evaluate("navigator.clipboard.writeText('pasted')")
    for key in ("ArrowUp", "Control+Shift+V"):
        window.keyboard.press(key)
    window.sees("^[OA^[[200~pasted^[[201~")
    for key in ("Enter", "Control+d"):
        window.keyboard.press(key)
    window.sees("behind")


def test_a_query_gets_one_answer_however_many_pages_watch_or_reload(new_window, stack):
    run = stack.start(sys.executable, "-c", COUNTS_REPLIES, pty=True)
    stack.expect(run, "ready")
    windows = []
    for rounds, viewers in enumerate((0, 1, 3), start=1):
        windows += [new_window().visit(run) for _ in range(viewers - len(windows))]
        for window in windows:
            window.sees("ready")
        stack.type(run, "!")
        stack.expect(run, "asked")
        for window in windows:
            until(lambda: window.text().count("asked") == rounds)  # noqa: B023
            # A key follows any answer down the same socket, so the count that it asks for would include that answer.
            window.keyboard.press("#")
            window.sees(f"{7 * rounds} replies")
    for _ in range(3):
        windows[0].page.reload()
        windows[0].sees("21 replies")
    windows[0].keyboard.press("#")
    until(lambda: windows[0].text().count("21 replies") == 4)


def test_the_size_follows_who_types_and_comes_back_when_they_leave(window, new_window):
    large = size_of(window)
    small = new_window(width=500, height=400).visit(window.run)
    small.sees("$")
    until(lambda: size_of(window) != large)
    small.enter("stty size")
    window.sees(size_of(small))
    assert window.pane.locator(".xterm-rows > div").count() == small.run.rows
    window.enter("stty size")
    window.sees(large)
    small.enter("clear")
    until(lambda: size_of(window) != large)
    small.page.close()
    until(lambda: size_of(window) == large)


def test_an_ended_terminal_says_how_takes_no_input_and_restarts_in_its_last_folder(window, stack):
    (stack.root / "inner").mkdir()
    ended = window.run
    window.enter("cd inner")
    expect(window.tabs).to_contain_text("work/inner")
    window.enter("exit 3")
    expect(window.pane).to_contain_text("Failed with code 3")
    window.enter("echo ignored")
    window.click("Restart")
    expect(window.pane).not_to_have_attribute("data-run", ended.id)
    window.sees("$")
    window.enter("basename $PWD")
    window.sees("inner")
    assert "ignored" not in window.text()
    expect(window.tabs).to_have_count(1)


def test_closing_asks_only_when_more_than_the_shell_runs(window, stack):
    idle = window.run
    busy = window.new_terminal()
    window.enter("sleep 100")
    until(lambda: any(process.name() == "sleep" for process in stack.processes()))
    window.keyboard.press("Control+Shift+X")
    expect(window.dialog).to_contain_text("sleep")
    window.click("Cancel")
    assert stack.get(busy).status == "running"
    window.tabs.last.press("Delete")
    window.click("Close terminal")
    assert stack.wait(busy).status == "stopped"
    window.tabs.get_by_title("Close", exact=True).click()
    assert stack.wait(idle).status == "stopped"
    expect(window.page.get_by_text("No tabs are open")).to_be_visible()
    assert not stack.processes()


@pytest.mark.usefixtures("cold_stack")
def test_names_order_and_splits_come_back_after_a_reload_and_a_restart(window, stack):
    for name, keys in (("one", "Control+Shift+Backquote"), ("two", "Control+Shift+Backslash"), ("three", None)):
        window.command("Rename")
        window.enter(name)
        expect(window.tabs.last).to_contain_text(name)
        if keys:
            window.new_terminal(keys)
    window.tabs.nth(1).drag_to(window.tabs.first, target_position={"x": 25, "y": 18})
    names = window.tabs.locator(".name")
    expect(names).to_have_text(["two", "one", "three"])
    window.tabs.last.click()
    window.enter("echo last words")
    window.sees("last words")
    window.page.reload()
    expect(names).to_have_text(["two", "one", "three"])
    window.sees("last words")

    window.failures_expected = True
    stack.down()
    stack.up("--port", window.host.split(":")[1])
    window.page.evaluate("sessionStorage.clear()")
    window.page.reload()
    expect(names).to_have_text(["two", "one", "three"])
    expect(window.button("Restart")).to_have_count(2)
    window.sees("last words")


def test_a_lost_connection_keeps_the_screen_and_drops_keys_openly(window, stack):
    window.failures_expected = True
    run = window.run
    window.enter("kept=yes; echo before")
    window.sees("before")
    window.page.route("**/api/tickets", lambda route: route.abort())
    stack.crash("gateway")
    banner = window.page.locator(".banner")
    expect(banner).to_contain_text("Connection lost")
    window.enter("echo late")
    expect(banner).to_contain_text("What you typed was not sent")
    window.sees("before")
    stack.type(run, "echo meanwhile\r")
    with window.page.expect_request("**/api/tickets"):
        window.click("Reconnect")
    window.page.unroute("**/api/tickets")
    window.sees("meanwhile")
    expect(banner).to_have_count(0)
    window.pane.click()
    window.enter("echo $kept")
    window.sees("yes")
    window.agrees_with_worker()
    assert b"late" not in stack.output(run)


def test_an_idle_page_speaks_before_a_proxy_would_close_its_socket(new_window):
    window = new_window()
    sent = []
    window.page.on("websocket", lambda socket: socket.on("framesent", lambda frame: sent.append(frame)))
    window.page.clock.install()
    window.visit().sees("$")
    window.page.clock.fast_forward(30_000)
    until(lambda: window.text() and any(b"ping" in frame for frame in sent))


def test_a_paused_view_holds_still_while_the_run_goes_on(window, stack):
    run = window.run
    window.command("Pause output")
    expect(window.button("Paused: resume")).to_be_visible()
    stack.type(run, "seq 500000\r")
    stack.expect(run, "499999")
    assert window.text() == "$"
    window.click("Paused: resume")
    window.sees("500000")
    window.agrees_with_worker()


def test_thirty_tabs_with_ten_flooding_still_type_and_each_is_right(window, stack):
    for number in range(29):
        flood = "until [ -e enough ]; do seq 20000; sleep 0.1; done; " if number < 10 else ""
        stack.start("sh", "-c", f"{flood}echo I am {number}; cat", kind="terminal", name=f"t{number}")
    window.show("Runs")
    window.page.set_viewport_size({"width": 1280, "height": 1700})
    for number in reversed(range(29)):
        window.row(f"t{number}").locator(".row-main").click()
    expect(window.tabs).to_have_count(30)
    window.keyboard.press("Control+Shift+BracketRight")
    window.sees("$")
    window.keyboard.type("echo every key in order\n")
    window.sees("every key in order")
    assert len(stack.call(ListRuns(status=["running"])).runs) == 30
    (stack.root / "enough").touch()
    for number in reversed(range(29)):
        window.keyboard.press("Control+Shift+BracketRight")
        window.sees(f"I am {number}")
        window.agrees_with_worker()

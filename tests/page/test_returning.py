"""Coming back: links, reloads, a restart, and services that die under an open page."""

import pytest
from playwright.sync_api import expect

from termbus_contracts.operations.workspaces import AddWorkspace
from tests.support.waiting import until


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
    resized_at = window.run.size_offset
    window.page.reload()
    expect(names).to_have_text(["two", "one", "three"])
    window.sees("last words")
    window.enter("echo same size")
    window.sees("same size")
    assert window.run.size_offset == resized_at

    window.failures_expected = True
    stack.down()
    stack.up("--port", window.host.split(":")[1])
    window.page.evaluate("sessionStorage.clear()")
    window.page.reload()
    expect(names).to_have_text(["two", "one", "three"])
    expect(window.button("Restart")).to_have_count(2)
    window.sees("last words")


@pytest.mark.usefixtures("cold_stack")
def test_a_lost_connection_keeps_the_screen_and_the_keys(window, stack):
    window.failures_expected = True
    run = window.run
    window.enter("kept=yes; echo before")
    window.sees("before")
    window.page.route("**/api/tickets", lambda route: route.abort())
    stack.crash("gateway")
    banner = window.page.locator(".banner")
    expect(banner).to_contain_text("Connection lost")
    window.enter("echo late")
    expect(banner).to_contain_text("What you typed is waiting")
    window.sees("before")
    stack.type(run, "echo meanwhile\r")
    with window.page.expect_request("**/api/tickets"):
        window.click("Reconnect")
    window.page.unroute("**/api/tickets")
    window.sees("meanwhile", "late")
    expect(banner).to_have_count(0)
    window.enter("echo $kept")
    window.sees("yes")
    window.agrees_with_worker()


def test_an_idle_page_pings_before_a_proxy_would_close_its_socket(new_window):
    window = new_window()
    sent = []
    window.page.on("websocket", lambda socket: socket.on("framesent", lambda frame: sent.append(frame)))
    window.page.clock.install()
    window.visit().sees("$")
    window.page.clock.fast_forward(30_000)
    until(lambda: window.text() and any(b"ping" in frame for frame in sent))


@pytest.mark.usefixtures("cold_stack")
def test_a_killed_gateway_broker_or_worker_costs_the_page_nothing(window, stack):
    window.failures_expected = True
    run = window.run
    window.enter("kept=yes; echo before")
    window.sees("before")
    for service in ("gateway", "broker", "ptyworker-1"):
        stack.crash(service)
        # Asking for a screen, unlike typing, waits for the worker to be within reach again.
        window.agrees_with_worker()
        stack.type(run, f"echo lost the {service}\r")
        window.sees("before", f"lost the {service}")
        window.enter(f"echo {service} $kept")
        window.sees(f"{service} yes")
    expect(window.page.locator(".notice")).to_have_count(0)
    window.agrees_with_worker()


@pytest.mark.usefixtures("cold_stack")
def test_a_link_selects_its_workspace_and_each_window_keeps_its_own(window, stack, tmp_path):
    (tmp_path / "shop").mkdir()
    stack.call(AddWorkspace(str(tmp_path / "shop")))
    first = window.page
    second = window.page = first.context.new_page()
    for name in ("shop", "work", "shop"):
        second.goto("about:blank")
        second.goto(f"{stack.url}#token={stack.token}&workspace={name}")
        expect(window.button(f"Workspace: {name}")).to_be_visible()
        expect(second.locator(".dv-active-tab")).to_have_text(f"bash {name}")
        window.sees("$")
        expect(window.tabs).to_have_text(["bash work", "bash shop"])
    window.page = first
    first.reload()
    expect(window.button("Workspace: work")).to_be_visible()

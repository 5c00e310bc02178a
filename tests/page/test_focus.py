"""Where keys go: after each action, while a terminal starts, and across a lost connection."""

import base64

import msgpack
from playwright.sync_api import expect

from tests.page.test_keys import point_at, showing_keys
from tests.support.waiting import until


def drag(window, source, target):
    window.page.mouse.move(*source)
    window.page.mouse.down()
    window.page.mouse.move(*target, steps=4)
    window.page.mouse.up()


def middle(locator, right=0):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2 + right, box["y"] + box["height"] / 2


def test_after_any_action_the_keys_reach_the_active_terminal(window):
    page = window.page

    def types(word):
        expect(window.pane.locator("textarea")).to_be_focused()
        window.keyboard.press("Backspace")
        window.keyboard.type(f"echo {word}\n")
        window.sees(word)

    def rename(name):
        page.get_by_role("menuitem", name="Rename").click()
        window.enter(name)
        expect(page.locator(".dv-active-group .dv-active-tab")).to_contain_text(name)
        types(name)

    window.tabs.first.click(button="right")
    rename("one")
    window.click("Tab actions")
    rename("two")
    page.locator(".dv-void-container").click()
    types("strip")
    window.command("Pause output")
    window.click("Paused: resume")
    types("resumed")
    window.show("Runs")
    types("sidebar")
    window.keyboard.press("Control+Shift+E")
    expect(page.locator(".sidebar :focus")).to_have_count(1)
    window.keyboard.press("Control+Shift+B")
    types("hidden")

    moved = window.new_terminal()
    window.tabs.last.drag_to(window.pane, target_position={"x": 1250, "y": 300})
    expect(page.locator(".dv-groupview")).to_have_count(2)
    types("dragged")
    divider = page.locator(".dv-sash:not(.dv-disabled)").first
    drag(window, middle(divider), middle(divider, -100))
    types("divided")
    assert window.run.id == moved.id

    # A key that comes before the page has moved the focus back.
    page.evaluate("document.activeElement.blur()")
    window.keyboard.press("ArrowUp")
    window.keyboard.type("-again\n")
    window.sees("divided-again")
    window.tabs.last.press("Backspace")
    types("kept")
    expect(window.tabs).to_have_count(2)


def test_keys_typed_before_a_terminal_is_there_reach_it_whole(window, stack):
    page, first, held = window.page, window.run, []

    def type_while_held(pattern, act, word):
        page.route(pattern, lambda route: held.append(route))
        act()
        until(lambda: page.evaluate("true") and held)
        window.keyboard.type("echo Ax")
        window.keyboard.press("Backspace")
        window.keyboard.insert_text("é")
        page.unroute(pattern)
        held.clear()
        window.keyboard.type(f"-{word}\n")
        window.sees(f"Aé-{word}")

    type_while_held("**/api/runs", lambda: window.click("New terminal"), "new")
    type_while_held("**/api/tickets", page.reload, "reloaded")
    window.enter("exit")
    type_while_held("**/api/runs/*/rerun", lambda: window.click("Restart"), "restarted")
    assert b"echo" not in stack.output(first)


class Link:
    """Stands between the page and its socket, to lose frames and connections, or to act as the released gateway."""

    def __init__(self, page):
        self.loses = None
        self.down = False
        self.inputs = 0
        self.released = False
        page.route_web_socket("**/api/ws*", self._connect)
        page.route("**/api/tickets", lambda route: route.abort() if self.down else route.continue_())

    def _connect(self, socket):
        self._socket, server = socket, socket.connect_to_server()

        def from_page(frame):
            message = msgpack.unpackb(frame)
            self.inputs += message["type"] == "input"
            if self.released and "writer" in message:
                return
            if self.loses != "keys":
                server.send(frame)

        def to_page(frame):
            if self.released and msgpack.unpackb(frame)["type"] == "resync":
                frame = msgpack.packb({"type": "resync"})
            if not self.loses:
                socket.send(frame)

        socket.on_message(from_page)
        server.on_message(to_page)

    def cut(self):
        self.down, self.loses = True, None
        self._socket.close()


def test_keys_cross_a_short_outage_once_and_a_long_one_not_at_all(new_window, stack):
    window = new_window()
    window.failures_expected = True
    page, link = window.page, Link(window.page)
    page.clock.install()
    run = showing_keys(window).run
    banner = page.locator(".banner")

    def reconnect():
        link.down = False
        page.evaluate("dispatchEvent(new Event('online'))")
        expect(banner).to_have_count(0)

    link.loses = "answers"
    window.keyboard.type("taken ")
    until(lambda: page.evaluate("true") and b"taken " in stack.output(run))
    link.loses = "keys"
    window.keyboard.type("lost ")
    until(lambda: page.evaluate("true") and link.inputs == len("taken lost "))
    link.cut()
    window.keyboard.type("held ")
    expect(banner).to_contain_text("What you typed is waiting")
    reconnect()
    window.keyboard.type("after")
    window.sees("taken lost held after")

    link.cut()
    expect(banner).to_be_visible()
    window.keyboard.type(" old")
    page.clock.fast_forward(11_000)
    expect(banner).to_contain_text("What you typed was not sent")
    page.clock.set_fixed_time(page.evaluate("Date.now()") / 1000)
    window.keyboard.type(" start")
    reconnect()
    expect(page.locator(".toast")).to_contain_text("What you typed was not sent")
    window.keyboard.type(" rest of that line\n next")
    window.sees("taken lost held after next")
    link.released = True
    window.command("Reconnect")
    window.keyboard.type(" again")
    window.sees("taken lost held after next again")


def test_only_the_user_and_live_output_change_the_clipboard(new_window, stack):
    window = new_window(permissions=["clipboard-read", "clipboard-write"]).visit()
    page = window.page
    window.sees("$")

    def clipboard():
        return page.evaluate("navigator.clipboard.readText()")

    def found_after_output(count):
        stack.type(run, "needle\r")
        expect(page.get_by_role("search")).to_contain_text(f"of {count}")

    run = window.run
    window.enter(
        """clear; sh -c 'trap "echo; echo interrupted \\$((n+=1))" INT; echo chosen; while :; do read a; done'"""
    )
    window.sees("chosen")
    window.keyboard.press("Control+Shift+F")
    window.keyboard.type("needle")
    found_after_output(1)
    window.keyboard.press("Control+c")
    window.sees("interrupted 1")
    page.mouse.dblclick(*point_at(window, "chosen"))
    found_after_output(2)
    window.keyboard.press("Control+c")
    assert clipboard() == "chosen"
    found_after_output(3)
    window.keyboard.press("Control+c")
    window.sees("interrupted 2")
    for match in (1, 3, 2):
        expect(page.get_by_role("search")).to_contain_text(f"{match} of 3")
        window.click("Previous match")

    hidden = window.new_terminal()
    window.tabs.first.click()
    window.sees("chosen")
    write = r"printf '\e]52;c;%s\a'; echo wrote $((++n))"
    stack.type(hidden, write % base64.b64encode(b"unseen").decode() + "\r")
    stack.expect(hidden, "wrote 1")
    window.tabs.last.click()
    window.sees("wrote 1")
    assert clipboard() == "chosen"
    window.enter(write % base64.b64encode(b"seen").decode())
    until(lambda: clipboard() == "seen")

"""Keys, the clipboard, links, search, settings and attention."""

import base64

import pytest
from playwright.sync_api import expect

from tests.support.waiting import until

SHOW_KEYS = "stty raw -echo; printf 'ready\\r\\n'; cat -vT"


def showing_keys(window, before=""):
    """A terminal that prints each byte that it gets."""
    window.visit(window.stack.start("sh", "-c", before + SHOW_KEYS, kind="terminal")).sees("ready")
    return window


def point_at(window, line):
    box = window.pane.locator(".xterm-rows > div").nth(window.text().split("\n").index(line)).bounding_box()
    return box["x"] + 20, box["y"] + box["height"] / 2


@pytest.mark.parametrize("clipboard_api", [True, False])
def test_ctrl_c_copies_a_selection_and_otherwise_interrupts(new_window, clipboard_api):
    window = new_window()
    if not clipboard_api:
        window.page.add_init_script("delete Navigator.prototype.clipboard")
    showing_keys(window)
    window.page.mouse.dblclick(*point_at(window, "ready"))
    window.keyboard.press("Control+c")
    window.keyboard.press("Control+Shift+V")
    window.keyboard.press("Control+c")
    window.sees("ready", "ready^C")


def test_keys_that_programs_need_reach_them_once(new_window):
    window = showing_keys(new_window())
    for key in ("Shift+Enter", "Control+b", "Control+f", "Control+k", "Control+p", "Control+v", "Alt+x", "F1", "Tab"):
        window.keyboard.press(key)
    window.keyboard.press("Control+Shift+_")
    devtools = window.page.context.new_cdp_session(window.page)
    devtools.send("Input.dispatchKeyEvent", {"type": "keyDown", "key": "AltGraph", "code": "AltRight"})
    devtools.send("Input.dispatchKeyEvent", {"type": "keyDown", "key": "@", "code": "KeyQ", "text": "@"})
    devtools.send("Input.dispatchKeyEvent", {"type": "keyUp", "key": "@", "code": "KeyQ"})
    devtools.send("Input.imeSetComposition", {"text": "ni", "selectionStart": 2, "selectionEnd": 2})
    devtools.send("Input.insertText", {"text": "你"})
    typed = "^[^M^B^F^K^P^V^[x^[OP^I^_@M-dM-=M- "
    window.sees(typed.rstrip())
    window.keyboard.press(".")
    window.sees(typed + ".")


def test_a_program_may_write_the_clipboard_but_not_read_it_or_break_out_of_a_paste(new_window, stack):
    window = new_window(permissions=["clipboard-read", "clipboard-write"])
    text = "from\x1b[201~program"
    script = rf"printf '\033[?2004h\033]52;c;{base64.b64encode(text.encode()).decode()}\a\033]52;c;?\a'; "
    window.visit(stack.start("sh", "-c", f"echo waiting; read go; {script}{SHOW_KEYS}", kind="terminal"))
    window.sees("waiting")
    window.keyboard.press("Enter")
    window.sees("ready")
    until(lambda: window.page.evaluate("navigator.clipboard.readText()") == text)
    window.keyboard.press("Control+Shift+V")
    window.sees("^[[200~from[201~program^[[201~")


def test_a_touch_screen_has_a_key_bar_and_fits_its_width(new_window):
    window = showing_keys(new_window(width=390, height=760, has_touch=True, is_mobile=True))
    for name in ("Esc", "Tab", "Up", "Ctrl"):
        window.button(name).tap()
    window.keyboard.type("cc")
    window.sees("^[^I^[[A^Cc")
    assert window.page.evaluate("document.querySelector('.toolbar').scrollWidth") <= 390
    assert window.violations() == []


def test_only_http_links_open(new_window, stack):
    window = new_window()
    window.page.add_init_script("window.opened = []; window.open = (link) => opened.push(link)")
    links = rf"printf '\033]8;;javascript:alert(1)\aa script\033]8;;\a\nfile:///notes\n{stack.url}\n'; "
    showing_keys(window, links)
    for line in ("a script", "file:///notes", stack.url):
        window.page.mouse.move(*point_at(window, line), steps=3)
        if line == stack.url:
            expect(window.pane.locator(".xterm-cursor-pointer")).to_have_count(1)
        window.page.mouse.click(*point_at(window, line))
    assert window.page.evaluate("opened") == [stack.url]


def test_find_reaches_the_scrollback_and_settings_last(window):
    window.enter("echo nee''dle; seq 300")
    window.sees("300")
    window.keyboard.press("Control+Shift+F")
    window.keyboard.type("needle")
    expect(window.page.get_by_role("search")).to_contain_text("1 of 1")
    window.sees("needle")
    window.keyboard.press("Escape")

    columns = window.run.cols
    window.command("Larger font")
    until(lambda: window.run.cols < columns)
    columns = window.run.cols
    window.page.get_by_role("separator", name="Width of the side bar").drag_to(window.pane)
    until(lambda: window.run.cols < columns)
    window.command("Use the light theme")
    window.command("Turn screen-reader mode on")
    window.page.reload()
    expect(window.page.locator("body")).to_have_css("background-color", "rgb(252, 252, 253)")
    expect(window.pane.get_by_role("listitem").filter(has_text="300")).to_have_count(1)
    assert window.run.cols < columns
    # WebGL is drawn in software here, so the page must have kept to the DOM renderer.
    expect(window.pane.locator("canvas")).to_have_count(0)


def test_with_a_gpu_only_the_visible_terminal_holds_a_webgl_context(new_window):
    window = new_window()
    # Chromium draws WebGL in software here. This hides that from the page, and changes nothing else.
    window.page.add_init_script(
        """const { getContext } = HTMLCanvasElement.prototype, { getParameter } = WebGL2RenderingContext.prototype;
        window.contexts = new Set();
        HTMLCanvasElement.prototype.getContext = function (kind, options) {
            const context = getContext.call(this, kind, { ...options, failIfMajorPerformanceCaveat: false });
            if (context && kind === "webgl2") contexts.add(context);
            return context;
        };
        WebGL2RenderingContext.prototype.getParameter = function (name) {
            return name === 0x9246 ? "A graphics card" : getParameter.call(this, name);
        };
        window.live = () => [...contexts].filter((context) => !context.isContextLost());"""
    )
    window.visit()
    for count in (1, 2):
        expect(window.tabs).to_have_count(count)
        expect(window.pane.locator("canvas").first).to_be_attached()
        until(lambda: window.page.evaluate("live().length") == 1)
        if count == 1:
            window.click("New terminal")
    window.page.evaluate("live()[0].getExtension('WEBGL_lose_context').loseContext()")
    window.sees("$")


def test_the_keyboard_alone_runs_a_task_restarts_it_and_returns_to_the_shell(window, stack):
    (stack.root / "termbus.toml").write_text('[tasks.greet]\nargv = ["echo", "hello"]\n')
    window.keyboard.press("Control+Shift+E")
    expect(window.task("greet")).to_be_visible()
    expect(window.button("Tasks")).to_be_focused()
    window.command("Run task greet")
    window.sees("hello")
    expect(window.button("Restart")).to_be_visible()
    first = window.run
    window.keyboard.press("Tab")
    expect(window.button("Restart")).to_be_focused()
    window.keyboard.press("Enter")
    expect(window.pane).not_to_have_attribute("data-run", first.id)
    window.keyboard.press("Control+Shift+X")
    expect(window.tabs).to_have_count(1)
    window.enter("echo back")
    window.sees("back")

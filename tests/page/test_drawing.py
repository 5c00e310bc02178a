"""What a terminal shows: after a resize, in a viewer that is too small, and where its links end."""

from playwright.sync_api import expect

from tests.page.test_keys import point_at, showing_keys
from tests.support.waiting import until


def test_a_resize_over_a_wrapped_command_loses_and_repeats_no_line(window):
    window.enter("seq 3")
    window.sees("3")
    command = "echo " + "-".join(f"word{number}" for number in range(30))
    window.keyboard.insert_text(command)
    for width, typed in ((800, "a"), (1500, "b"), (700, "c")):
        columns = window.run.cols
        window.page.set_viewport_size({"width": width, "height": 800})
        until(lambda: window.run.cols != columns)  # noqa: B023
        window.keyboard.type(typed)
        command += typed
        for step in (lambda: None, window.page.reload):
            step()
            until(lambda: window.text().replace("\n", "") == f"$ seq 3123$ {command}")  # noqa: B023


def test_a_viewer_smaller_than_the_run_shows_the_prompt(window, new_window):
    small = new_window(width=500, height=300).visit(window.run)
    until(lambda: small.text() and window.run.rows < 20)
    window.enter("seq 100; PS1='last> '")
    expect(small.pane.get_by_text("last>", exact=True)).to_be_in_viewport(ratio=0.9)
    window.enter("PS1='first> '; clear")
    expect(small.pane.get_by_text("first>", exact=True)).to_be_in_viewport(ratio=0.9)


def test_a_link_keeps_its_brackets_and_leaves_the_sentence_its_own(new_window, stack):
    window = new_window()
    window.page.add_init_script("window.opened = []; window.open = (link) => opened.push(link)")
    lines = {
        f"{stack.url}foo_(bar)": f"{stack.url}foo_(bar)",
        f"{stack.url}#!/a!b!": f"{stack.url}#!/a!b",
        f"({stack.url}a?b[]=1).": f"{stack.url}a?b[]=1",
    }
    showing_keys(window, "".join(f"echo '{line}'; " for line in lines))
    for line in lines:
        window.page.mouse.move(*point_at(window, "ready"))
        expect(window.pane.locator(".xterm-cursor-pointer")).to_have_count(0)
        window.page.mouse.move(*point_at(window, line))
        expect(window.pane.locator(".xterm-cursor-pointer")).to_have_count(1)
        window.page.mouse.click(*point_at(window, line))
    assert window.page.evaluate("opened") == list(lines.values())

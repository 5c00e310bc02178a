"""Pasting a screenshot, and dropping or choosing a file, on a terminal."""

import re
import shlex
from pathlib import Path

from playwright.sync_api import expect

from termbus_contracts.operations.output import GetScreen
from tests.support.waiting import until

COPY_IMAGE = """async () => {
    const canvas = new OffscreenCanvas(8, 8);
    canvas.getContext("2d").fillRect(0, 0, 4, 4);
    await navigator.clipboard.write([new ClipboardItem({"image/png": await canvas.convertToBlob()})]);
}"""


def drag(window, step, *paths, over=".xterm"):
    """As the system does when files come from another program."""
    box = window.page.locator(over).bounding_box()
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    window.cdp.send("Input.dispatchDragEvent", {"type": step, "x": box["x"] + 200, "y": box["y"] + 20, "data": data})


def drop(window, *paths, **where):
    for step in ("dragEnter", "dragOver", "drop"):
        drag(window, step, *paths, **where)


def test_a_files_quoted_path_is_pasted_with_no_enter(new_window, stack, tmp_path):
    window = new_window(permissions=["clipboard-read", "clipboard-write"]).visit()
    window.sees("$")
    page, run = window.page, window.run
    window.cdp = page.context.new_cdp_session(page)

    def pasted(count):
        """The paths on the shell's line, once there are so many. No line has been run."""

        def words():
            (line,) = stack.call(GetScreen(run.id, join=True)).text.strip().split("\n")
            return re.search(r"\.\w+'?$", line) and shlex.split(line)[1:]

        return list(map(Path, until(lambda: len(found := words() or ()) == count and found, f"{count} paths")))

    page.evaluate(COPY_IMAGE)
    for count, keys in enumerate(("Control+Shift+V", "Shift+Insert"), 1):
        window.keyboard.press(keys)
        assert pasted(count)[-1].read_bytes().startswith(b"\x89PNG")
    window.command("Paste")
    assert pasted(3)[-1].read_bytes().startswith(b"\x89PNG")

    odd, plain, huge = tmp_path / "it's $(a) <b>.txt", tmp_path / "b.txt", tmp_path / "<img src=x>.iso"
    odd.write_text("odd")
    plain.write_text("plain")
    with huge.open("wb") as file:
        file.truncate((100 << 20) + 1)
    drag(window, "dragEnter", odd)
    expect(page.locator(".drop-target")).to_be_visible()
    drop(window, odd, plain)
    assert [path.read_text() for path in pasted(5)[3:]] == ["odd", "plain"]
    expect(page.locator(".drop-target")).to_have_count(0)

    window.failures_expected = True
    drop(window, plain, over=".toolbar")
    drop(window, huge, stack.root)
    expect(page.locator(".toast")).to_contain_text([re.compile("<img src=x>.iso.*pasted_file_bytes"), "is a folder"])
    assert not [url for url in window.urls if "files?" in url and ".iso" in url]
    with page.expect_file_chooser() as picker:
        window.command("Paste a file")
    picker.value.set_files(odd)
    assert pasted(6)[-1].read_text() == "odd"


def test_keys_wait_behind_a_file_and_are_dropped_if_it_does_not_arrive(window, stack, tmp_path):
    page, held, file = window.page, [], tmp_path / "note.txt"
    window.cdp, window.failures_expected = page.context.new_cdp_session(page), True
    page.route("**/put_file", lambda route: held.append(route))
    file.write_text("from the file\n")

    def type_around_the_file(word):
        window.keyboard.type("cat ")
        drop(window, file)
        window.enter(f"&& echo {word}")
        until(lambda: page.locator(".upload").count() and held, "the upload")
        return held.pop()

    type_around_the_file("whole").continue_()
    window.sees("from the file", "whole")
    type_around_the_file("failed").abort()
    expect(page.locator(".toast")).to_contain_text(["note.txt was not sent", "typed after the paste was not sent"])
    window.keyboard.press("Control+U")
    slow = type_around_the_file("interrupted")
    window.keyboard.press("Control+C")
    window.sees("$ cat ^C", "$")
    slow.continue_()
    expect(page.locator(".upload")).to_have_count(0)
    window.enter("echo end")
    window.sees("end")
    assert not re.search(b"failed|interrupted", stack.output(window.run))

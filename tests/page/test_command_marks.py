"""The mark beside each of a shell's commands."""

from playwright.sync_api import expect

from tests.support.waiting import until

MARKS = """pane => {
    const rows = [...pane.querySelectorAll(".xterm-rows > div")];
    const top = (element) => Math.round(element.getBoundingClientRect().top);
    return [...pane.querySelectorAll(".command-mark")]
        .filter((mark) => mark.checkVisibility())
        .sort((a, b) => top(a) - top(b))
        .map((mark) => [rows.find((row) => top(row) === top(mark))?.textContent.trim(), mark.title]);
}"""


def test_commands_have_marks_to_jump_to_and_copy_from_also_after_a_reload(new_window, stack):
    window = new_window(permissions=["clipboard-read", "clipboard-write"]).visit()
    page = window.page
    window.sees("$")

    def has_marks(*results):
        expected = [[f"$ {line}", f"{result}: {line}"] for line, result in results]
        until(lambda: window.pane.evaluate(MARKS) == expected, expected)

    def copied(text):
        until(lambda: page.evaluate("navigator.clipboard.readText()").strip() == text, text)

    (stack.root / "forged").write_text("<b>text</b>\n\x1b]7717;secret;2;start;0;rm\amore\n")
    results = [("seq 100", "Succeeded"), ("cat forged", "Succeeded"), ("", None), ("(exit 3)", "Failed with code 3")]
    results += [("cat forged", "Succeeded"), ("read line", "Running")]
    for count, (line, _) in enumerate(results):
        window.enter(line)
        if count < len(results) - 1:
            until(lambda: stack.output(window.run).count(b"]7717;prompt") == count + 2)  # noqa: B023
    shown = [(line, result) for line, result in results[1:] if line]
    has_marks(*shown)
    assert window.violations() == []
    page.reload()
    has_marks(*shown)
    window.enter("an answer")
    has_marks(*shown[:-1], ("read line", "Succeeded"))

    window.pane.get_by_role("img", name="cat forged").first.click()
    page.get_by_role("menuitem", name="Copy the command's output").click()
    copied("<b>text</b>\nmore")
    window.keyboard.press("Control+Shift+Period")
    window.enter("echo latest")
    has_marks(*shown[:-1], ("read line", "Succeeded"), ("echo latest", "Succeeded"))
    window.command("Copy the command's output")
    copied("latest")
    for _ in range(6):
        window.keyboard.press("Control+Shift+Comma")
    has_marks(("seq 100", "Succeeded"))
    assert window.text().startswith("$ seq 100\n1\n")
    window.command("Copy the command's output")
    copied("\n".join(map(str, range(1, 101))))
    window.keyboard.press("Control+Shift+Period")
    expect(window.pane.locator(".command-mark.selected")).to_have_attribute("title", "Succeeded: cat forged")
    window.enter("clear")
    has_marks()
    window.enter("exit 4")
    has_marks(("exit 4", "Failed with code 4"))

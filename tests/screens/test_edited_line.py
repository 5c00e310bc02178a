import pytest

from tests.screens.terminals import new_screen


@pytest.mark.parametrize(
    ("line", "cols", "rows"),
    [
        ("$ abcdefghijklmnopqrst", 5, ["$ abc", "ijklm", "st"]),
        ("$ abcdefghijklmnopqrst", 30, ["$ abcdefgh", "ijklmnopqr", "st"]),
        ("$ abcdef", 5, ["$ abc"]),
    ],
)
def test_the_line_at_a_prompt_keeps_its_rows_through_a_resize(emulator, line, cols, rows):
    screen = new_screen(emulator, cols=10, rows=8)
    screen.feed(f"above\r\n\x1b[?2004h{line}".encode())
    screen.resize(cols, 8)
    view = screen.view(history=10)
    assert (view.text.split("\n"), view.cursor_y) == (["above", *rows], len(rows))

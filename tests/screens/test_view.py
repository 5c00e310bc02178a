import pytest

from termbus_ptyworker.screen import VisibleText
from termbus_ptyworker.screen.avt import AvtEmulator
from termbus_ptyworker.screen.ghostty import GhosttyEmulator
from tests.screens.terminals import new_screen


def test_a_view_gives_the_rows_and_as_much_history_as_is_asked_for(emulator):
    screen = new_screen(emulator, cols=10, rows=3)
    screen.feed("1\r\n2\r\n3  \r\n\r\n日本\r\n".encode())
    assert screen.view() == VisibleText("\n日本", 0, 2, False)
    assert screen.view(history=1).text == "3\n\n日本"
    assert screen.view(history=10**9).text == "1\n2\n3\n\n日本"


def test_a_view_follows_the_alternate_buffer_there_and_back(screen):
    screen.feed(b"$ vim\x1b[?1049;1h\x1b[Htext")
    assert (screen.view(history=10), screen.has_mode(1)) == (VisibleText("text", 4, 0, True), True)
    screen.feed(b"\x1b[?1049;1l")
    assert (screen.view(), screen.has_mode(1)) == (VisibleText("$ vim", 5, 0, False), False)


def test_a_resize_loses_no_text_even_without_autowrap(emulator):
    screen = new_screen(emulator, cols=10, rows=3)
    screen.feed("ab日本語\r\n\x1b[?7l".encode())
    screen.resize(4, 3)
    screen.resize(10, 3)
    assert screen.view(history=10).text == "ab日本語"


def test_a_closed_screen_refuses_output_and_does_not_crash():
    screen = new_screen(GhosttyEmulator)
    screen.close()
    screen.close()
    with pytest.raises(TypeError):
        screen.feed(b"late")


def test_avt_keeps_its_columns_and_pen_through_what_it_cannot_show():
    screen = new_screen(AvtEmulator)
    replies = screen.feed("e\u0301❤\ufe0f\x1b[38;5;58;4:3;58;5;1m\x1bP$qm\x1b\\".encode()).replies
    assert screen.view() == VisibleText("é❤", 2, 0, False)
    assert replies == b"\x1bP1$r0;38;5;58;4m\x1b\\"


def test_a_joined_view_gives_each_wrapped_line_as_one(emulator):
    screen = new_screen(emulator, cols=10, rows=3)
    lines = ["a space at the margin", "0123456789", "", "ab日本語日本語", "from the scrollback into the screen"]
    screen.feed("\r\n".join(lines).encode())
    assert screen.view(history=50, join=True).text.split("\n") == lines
    assert screen.view(join=True).text == "crollback into the screen"
    assert screen.view().text == "crollback\ninto the s\ncreen"


def test_joining_adds_no_space_where_a_wide_character_did_not_fit():
    screen = new_screen(GhosttyEmulator, cols=10, rows=3)
    screen.feed("012345678日本".encode())
    assert screen.view(join=True).text == "012345678日本"

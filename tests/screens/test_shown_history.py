import os

import pytest

from termbus import Snapshot
from termbus_cli import shown_history
from termbus_cli.shown_history import ShownHistory
from termbus_contracts.runs import Run
from tests.screens.terminals import new_screen

RUN = Run(id="it", name="it", kind="terminal", pty=True, argv=[], created_at=1.0)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("TERMBUS_HOME", str(tmp_path))
    # pytest's own stdout is no terminal.
    monkeypatch.setattr(shown_history.console, "terminal_id", lambda: "terminal")
    return tmp_path


@pytest.fixture
def screen(emulator):
    return new_screen(emulator, cols=10, rows=3, scrollback=9)


@pytest.fixture
def attach(screen, emulator):
    """Prints more, and gives the lines that an attach then brings, with those on the screen."""

    def attach(*lines, rows=3):
        screen.feed("".join(f"{line}\r\n" for line in lines).encode())
        terminal = new_screen(emulator, cols=10, rows=rows)
        terminal.feed(ShownHistory(RUN).without_shown(Snapshot(0, 10, 3, screen.snapshot()), rows))
        return terminal.view(history=100, join=True).text.split()

    return attach


def test_only_new_lines_are_added_as_the_scrollback_drops_old_ones(attach):
    assert attach("a" * 25, *"bcdefg") == ["a" * 25, *"bcdefg"]
    assert attach() == [*"fg"]
    assert attach(*"hi") == [*"fghi"]
    assert attach(*"jklmn") == [*"hijklmn"]


def test_lines_that_the_program_repeats_are_added(attach):
    assert attach(*"xxxx") == [*"xxxx"]
    assert attach(*"xxx") == [*"xxxxx"]


@pytest.mark.parametrize("line", ["0123456789abcdefghijABCDEFGHIJ", "\x1b[31m日本語日本語のテキストを表示す\x1b[m"])
def test_a_line_that_was_partly_on_the_screen_goes_on_where_it_was_cut(attach, line):
    (whole,) = attach(line)
    (rest,) = attach()
    assert rest == whole[len(whole) // 3 :]
    assert attach(*"xyz") == [rest, *"xyz"]


def test_all_lines_are_new_after_the_scrollback_is_erased(attach):
    attach(*"abcde")
    assert attach("\x1b[H\x1b[2J\x1b[3Jv", *"wxyz") == [*"vwxyz"]


def test_a_taller_terminal_gets_every_line(attach):
    assert attach(*"abcde", rows=8) == [*"abcde"]


def test_a_home_that_cannot_be_written_costs_only_repeated_lines(attach, home):
    (home / "attached").touch()
    assert attach(*"abcde") == attach() == [*"abcde"]


def test_the_oldest_files_are_deleted(attach, home):
    (home / "attached").mkdir()
    for number in range(300):
        (path := home / "attached" / str(number)).touch()
        os.utime(path, (number, number))
    attach(*"abcde")
    assert len(os.listdir(home / "attached")) == 200
    assert attach() == [*"de"]

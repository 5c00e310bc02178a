"""The screen of a PTY run: what xterm.js would show, kept by the worker whether or not anyone is watching."""

import sys
from contextlib import closing

from termbus_contracts.themes import THEMES, Theme
from termbus_ptyworker.screen.effects import Effects
from termbus_ptyworker.screen.screen import Screen, VisibleText

if sys.platform == "win32":
    from termbus_ptyworker.screen.avt import AvtEmulator as PlatformEmulator
else:
    from termbus_ptyworker.screen.ghostty import GhosttyEmulator as PlatformEmulator

__all__ = ["Effects", "Screen", "VisibleText", "open_screen", "warm_up"]


def open_screen(cols: int, rows: int, scrollback: int, theme: Theme) -> Screen:
    return Screen(PlatformEmulator, cols, rows, scrollback, theme)


def warm_up() -> None:
    """Uses a screen once, so that no query has to wait the 150 ms in which cffi parses C types at their first use."""
    with closing(open_screen(4, 3, 10, THEMES["dark"])) as screen:
        # Scrollback, a combining mark, a link, and a background of each kind.
        screen.feed(b"1\r\n2\r\n3\xcc\x81\r\n\x1b]8;;a\a4\x1b[41m\x1b[K\r\n\x1b[48;2;1;2;3m\x1b[K")
        screen.snapshot()
        screen.compress()

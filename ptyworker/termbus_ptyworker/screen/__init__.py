"""The screen of a PTY run: what xterm.js would show, kept where no browser has to be open."""

import sys

from termbus_contracts.themes import Theme
from termbus_ptyworker.screen.effects import Effects
from termbus_ptyworker.screen.screen import Screen, View

if sys.platform == "win32":
    from termbus_ptyworker.screen.avt import AvtEmulator as PlatformEmulator
else:
    from termbus_ptyworker.screen.ghostty import GhosttyEmulator as PlatformEmulator

__all__ = ["Effects", "Screen", "View", "open_screen"]


def open_screen(cols: int, rows: int, scrollback: int, theme: Theme) -> Screen:
    return Screen(PlatformEmulator, cols, rows, scrollback, theme)

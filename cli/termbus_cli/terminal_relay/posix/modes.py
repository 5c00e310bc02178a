"""The modes of a terminal, in a form that can be compared and copied to another."""

import os
import sys
from functools import cache
from typing import NamedTuple

assert sys.platform != "win32"

import termios

# A PTY with this flag leaves echo, line editing and signal keys to whoever holds its master, and tells that process of
# each change to its modes. Python names it only from 3.13.
EXTPROC: int = getattr(termios, "EXTPROC", 0o200000 if sys.platform == "linux" else 0x800)
# Flags that describe one device's state, and so are never copied.
_STATE = EXTPROC | termios.PENDIN | termios.FLUSHO
_LFLAG = 3


class Modes(NamedTuple):
    """All but the speed and framing of a serial line."""

    input: int
    output: int
    local: int
    characters: list[bytes | int]

    @property
    def cooked(self) -> bool:
        """Whether lines are edited and echoed, as a shell leaves them for a command."""
        return bool(self.local & termios.ICANON and self.local & termios.ECHO)


def get_modes(terminal: int) -> Modes:
    input, output, _, local, _, _, characters = termios.tcgetattr(terminal)
    return Modes(input, output, local & ~_STATE, characters)


def set_modes(terminal: int, modes: Modes) -> None:
    _, _, control, local, *speeds, _ = termios.tcgetattr(terminal)
    settings = [modes.input, modes.output, control, modes.local | local & _STATE, *speeds, modes.characters]
    termios.tcsetattr(terminal, termios.TCSANOW, settings)


def set_extproc(terminal: int) -> None:
    settings = termios.tcgetattr(terminal)
    if not settings[_LFLAG] & EXTPROC:
        settings[_LFLAG] |= EXTPROC
        termios.tcsetattr(terminal, termios.TCSANOW, settings)


@cache
def modes_of_new_pty() -> Modes:
    master, slave = os.openpty()
    try:
        return get_modes(master)
    finally:
        os.close(master)
        os.close(slave)

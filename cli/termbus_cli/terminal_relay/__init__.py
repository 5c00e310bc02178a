"""Lending this command's terminal to runs on pipes, so that they can prompt on /dev/tty.

A process can open only its own session's terminal. So each such run gets a PTY as its controlling terminal, and sends
the master to the socket that is its `tty_socket`. A thread here relays between those PTYs and the user's terminal.
"""

import os
import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Protocol


class TerminalRelay(Protocol):
    path: str
    """The `tty_socket` for any number of runs."""
    is_stdin: bool
    """Whether the terminal is also this command's stdin."""

    def was_reached(self) -> bool:
        """Whether a run has connected. One that can do so does it before it counts as running."""


def relay_terminal() -> AbstractContextManager[TerminalRelay | None]:
    """Relay for the length of the block, or give None if there is no terminal. Enter it in the main thread.

    Nothing else in this process may read the terminal or set its modes meanwhile.
    """
    if sys.platform != "win32":
        try:
            # Tried first, so that a command with no terminal does not import the relay.
            os.close(os.open("/dev/tty", os.O_RDWR | os.O_NONBLOCK))
        except OSError:
            return nullcontext()
        from termbus_cli.terminal_relay.posix.relay import relaying

        return relaying()
    return nullcontext()

"""The user's terminal, which this command shares with the shell and with the rest of its pipeline."""

import os
import select
import signal
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

assert sys.platform != "win32"

import fcntl
import termios

from termbus_cli import console
from termbus_cli.terminal_relay.posix.modes import Modes, get_modes, set_modes

# What a terminal's input queue holds, and so its longest line.
QUEUE_BYTES = 4096 if sys.platform == "linux" else 1000


class UserTerminal:
    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self._applied: Modes | None = None
        self._replaced: Modes | None = None
        # Unusual modes are the user's own choice, unless they may be the line editor's or a pager's.
        self._users_modes = get_modes(descriptor) if self.in_foreground() and not _is_pipe(1) else None

    def in_foreground(self) -> bool:
        try:
            return os.tcgetpgrp(self.descriptor) == os.getpgrp()
        except OSError:
            return False

    def is_free(self) -> bool:
        """Whether no other program shows, by the modes that it has set, that the next keys are meant for it."""
        if not self.in_foreground():
            return False
        modes = get_modes(self.descriptor)
        return modes.cooked or modes in (self._applied, self._users_modes)

    def modes_for_run(self) -> Modes | None:
        """The modes that a command would start with here, or None if they cannot be known now."""
        return self._replaced or (get_modes(self.descriptor) if self.is_free() else None)

    def apply(self, modes: Modes | None) -> None:
        """Set these modes once this command is in the foreground. With None, go back to those that they replaced."""
        if modes is None:
            self.restore()
        elif modes != self._applied and self.in_foreground():
            self._replaced = self._replaced or get_modes(self.descriptor)
            set_modes(self.descriptor, modes)
            self._applied = modes

    def restore(self) -> None:
        """Undo `apply`, unless another program has set modes of its own since."""
        # A terminal that has hung up has no modes left.
        with suppress(termios.error):
            if self._replaced and get_modes(self.descriptor) == self._applied:
                with _even_in_background():
                    set_modes(self.descriptor, self._replaced)
        self._applied = self._replaced = None

    def size(self) -> tuple[int, int] | None:
        with suppress(termios.error):
            return termios.tcgetwinsize(self.descriptor)
        return None

    def write(self, data: bytes) -> None:
        with suppress(OSError), _even_in_background():
            console.write_all(self.descriptor, data)

    def has_input(self) -> bool:
        return bool(select.select([self.descriptor], [], [], 0)[0])

    def read(self) -> bytes | None:
        """A line, or some keys. Empty for Ctrl+D, and None if another reader came first."""
        with suppress(OSError):
            return os.read(self.descriptor, QUEUE_BYTES)
        return None

    def discard_input(self) -> None:
        if self.in_foreground():
            termios.tcflush(self.descriptor, termios.TCIFLUSH)

    def unread(self, data: bytes) -> None:
        """Put input back in front of what has been typed since, for whoever reads next.

        Many kernels refuse TIOCSTI. What was typed since is then dropped too: a shell must not run the second of two
        commands without the first.
        """
        if not self.is_free():
            return
        modes = get_modes(self.descriptor)
        silent = modes._replace(local=modes.local & ~(termios.ECHO | termios.ECHONL))
        try:
            # Only outside canonical mode can an unfinished line be read. A Ctrl+D then comes as a zero byte.
            set_modes(self.descriptor, silent._replace(local=silent.local & ~termios.ICANON))
            data += (self.read() or b"").replace(b"\0", b"")
            set_modes(self.descriptor, silent)
            with suppress(OSError):
                for byte in data:
                    fcntl.ioctl(self.descriptor, termios.TIOCSTI, bytes([byte]))
        finally:
            set_modes(self.descriptor, modes)


def _is_pipe(descriptor: int) -> bool:
    mode = os.fstat(descriptor).st_mode
    # ksh joins a pipeline with sockets.
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)


@contextmanager
def _even_in_background() -> Iterator[None]:
    """When Ctrl+C or Ctrl+Z also hits a parent of this command, the shell takes the terminal back at once."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTOU])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)

"""One run's controlling terminal, seen from its master. workercore's controlling_terminal.py has the protocol."""

import os
import select
import signal
import socket
import struct
import sys
import time
from contextlib import suppress
from enum import IntEnum

assert sys.platform != "win32"

import fcntl
import termios

from termbus_cli.terminal_relay.posix.modes import Modes, get_modes, modes_of_new_pty, set_extproc, set_modes
from termbus_cli.terminal_relay.posix.user_terminal import QUEUE_BYTES, UserTerminal

_READ_BYTES = 64 << 10
# More than a PTY holds. With a limit, a flood cannot keep the keys from being read.
_MAX_READS = 32


class Interest(IntEnum):
    """How sure it is that a run wants the next keys. The kernel shows one that waits in `read`, but not in `poll`."""

    NONE = 0
    IS_STDIN = 1
    HAS_PROMPTED = 2
    HAS_SET_MODES = 3
    IS_READING = 4


class RunTerminal:
    def __init__(self, connection: socket.socket, descriptors: list[int], user: UserTerminal) -> None:
        self._master, self._slave, *stdin = descriptors
        self._connection = connection
        self._user = user
        self._is_stdin = bool(stdin)
        self._sent_input = stdin[0] if stdin else None
        self._size: tuple[int, int] | None = None
        self._last_keys = b""
        self._has_prompted = False
        self._suspended_group = 0
        self._first_modes = modes_of_new_pty()
        self.command_ended = False
        self.closed = False
        self.wrote_at = 0.0

    def start(self) -> None:
        """Give the PTY the user's modes and size, and let the command start."""
        os.set_blocking(self._master, False)
        fcntl.ioctl(self._master, termios.TIOCPKT, struct.pack("i", 1))
        # The command has started already if this process was suspended, and may have set modes of its own.
        if not self.own_modes() and (modes := self._user.modes_for_run()):
            set_modes(self._master, modes)
            self._first_modes = modes
        set_extproc(self._master)
        self.follow_size()
        with suppress(OSError):
            self._connection.send(b"!")

    def descriptors(self) -> list[int]:
        """Those on which there can be work to do."""
        if self.command_ended:
            return [self._master]
        sent_input = [] if self._sent_input is None or self.has_unread_input() else [self._sent_input]
        return [self._master, self._connection.fileno(), *sent_input]

    def own_modes(self) -> Modes | None:
        """The modes that the command has set, if they are not those that it started with."""
        modes = self._first_modes if self.command_ended else get_modes(self._master)
        return None if modes == self._first_modes else modes

    def follow_size(self) -> None:
        if (size := self._user.size()) and size != self._size:
            termios.tcsetwinsize(self._master, size)
            self._size = size

    def read_output(self) -> bytes:
        output = b""
        for _ in range(_MAX_READS):
            try:
                packet = os.read(self._master, _READ_BYTES)
            except BlockingIOError:
                break
            except OSError:
                packet = b""
            if not packet:
                self.close()
                break
            # The first byte is a status. A password prompt flushes its input, so that type-ahead is not taken for one.
            if packet[0] & termios.TIOCPKT_FLUSHREAD and self._user.is_free():
                self._user.discard_input()
            output += packet[1:]
        if output:
            self.wrote_at, self._has_prompted = time.monotonic(), not output.endswith(b"\n")
        return output

    def interest(self) -> Interest:
        if self.command_ended or self.has_unread_input():
            return Interest.NONE
        try:
            # On Linux, even an empty read needs the lock that a waiting reader holds.
            os.read(self._slave, 0)
        except BlockingIOError:
            return Interest.IS_READING
        if self.own_modes():
            return Interest.HAS_SET_MODES
        return Interest.HAS_PROMPTED if self._has_prompted else Interest.IS_STDIN if self._is_stdin else Interest.NONE

    def has_unread_input(self) -> bool:
        """With EXTPROC, one read takes all that is there. So a line is written only once the last has been read."""
        return not self.command_ended and bool(select.select([self._slave], [], [], 0)[0])

    def type(self, keys: bytes) -> None:
        self._last_keys, self._has_prompted = keys, False
        self._write(keys)

    def pass_on_sent_input(self) -> bool:
        """Type some of what `termbus send` has given the run, and tell whether there was any."""
        if self._sent_input is None or self.has_unread_input() or not select.select([self._sent_input], [], [], 0)[0]:
            return False
        data, self._last_keys = os.read(self._sent_input, QUEUE_BYTES - 1), b""
        self._write(data)
        if not data:
            self._close_sent_input()
        return True

    def read_reports(self) -> bool:
        """Take note of the command's end. True if it has suspended itself, as an editor does on Ctrl+Z."""
        if self.command_ended:
            return False
        try:
            stop_signals = self._connection.recv(64)
        except BlockingIOError:
            return False
        except ConnectionResetError:
            stop_signals = b""
        if not stop_signals:
            self._give_back_unread_keys()
            self._end_command()
            return False
        # nano uses SIGSTOP. With no Ctrl+Z before it, that signal came from someone who will also resume the run.
        if signal.SIGTSTP not in stop_signals and not self._last_keys.endswith(self._character(termios.VSUSP)):
            return False
        self._last_keys, self._suspended_group = b"", os.tcgetpgrp(self._master)
        return True

    def resume(self) -> None:
        if self._suspended_group > 0:
            with suppress(OSError):
                os.killpg(self._suspended_group, signal.SIGCONT)
        self._suspended_group = 0

    def close(self) -> None:
        self._end_command()
        if not self.closed:
            self.closed = True
            os.close(self._master)

    def _write(self, data: bytes) -> None:
        # `stty sane` clears the flag.
        set_extproc(self._master)
        os.write(self._master, data or self._character(termios.VEOF))

    def _character(self, index: int) -> bytes:
        character = get_modes(self._master).characters[index]
        return character if isinstance(character, bytes) else bytes([character])

    def _give_back_unread_keys(self) -> None:
        with suppress(OSError):
            if (unread := os.read(self._slave, QUEUE_BYTES)) and self._last_keys.endswith(unread):
                self._user.restore()
                self._user.unread(unread)

    def _end_command(self) -> None:
        """The master stays open, for what the command has left running, until the last of that closes the slave."""
        if not self.command_ended:
            self.command_ended = True
            self._connection.close()
            os.close(self._slave)
            self._close_sent_input()

    def _close_sent_input(self) -> None:
        if self._sent_input is not None:
            os.close(self._sent_input)
            self._sent_input = None

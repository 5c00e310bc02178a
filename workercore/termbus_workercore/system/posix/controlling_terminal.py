"""A controlling terminal for a run on pipes, whose master belongs to whoever listens on the run's `tty_socket`.

The listener gets one byte, with these descriptors: the master; the slave, opened anew and non-blocking; and, if the
terminal takes the place of a stdin pipe, the end of that pipe from which `input` requests can be read. It answers with
one byte once it has set the terminal's modes. Each later byte to it is the number of a signal that has stopped the
command, and the connection closes when the command has ended.

The worker keeps none of this, so its death changes nothing for the terminal.
"""

import os
import signal
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

assert sys.platform != "win32"

import fcntl
import termios

from termbus_workercore.system.interface import TerminalRequest
from termbus_workercore.system.posix import session_leader

# A listener answers within a millisecond, unless it is suspended. All of the worker waits meanwhile.
_ANSWER_SECONDS = 0.25


@dataclass
class ControllingTerminal:
    master: int
    slave: int
    is_stdin: bool
    connection: int
    pid_pipe: tuple[int, int]

    def preexec(self, prepare_command: Callable[[], None] | None) -> Callable[[], None]:
        """A `preexec_fn` for a new session. It forks: the child goes on to be the command, and the parent its leader.

        So `subprocess` starts the command exactly as it would with no terminal, and raises the same errors.
        """

        def fork() -> None:
            fcntl.ioctl(self.slave, termios.TIOCSCTTY, 0)
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
            if command := os.fork():
                self._become_leader(command)
            os.setpgid(0, 0)
            os.tcsetpgrp(self.slave, os.getpid())
            os.write(self.pid_pipe[1], b"%d" % os.getpid())
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            if prepare_command:
                prepare_command()

        return fork

    def command_pid(self) -> int:
        """Call this once, after the start has succeeded."""
        return int(os.read(self.pid_pipe[0], 32))

    def _become_leader(self, command: int) -> None:
        try:
            # It must keep none of the run's pipes open, and no folder busy.
            for descriptor in os.listdir("/dev/fd"):
                with suppress(OSError):
                    os.set_inheritable(int(descriptor), False)
            for target, source in enumerate((self.slave, self.connection, os.open(os.devnull, os.O_WRONLY))):
                os.dup2(source, target)
            # If the listener dies, a hangup would be the end of stdin, and partial input would be taken as complete.
            os.set_inheritable(self.master, self.is_stdin)
            os.chdir("/")
            os.execv(sys.executable, [sys.executable, "-I", "-S", session_leader.__file__, str(command)])
        finally:
            os.kill(command, signal.SIGKILL)


@contextmanager
def controlling_terminal(request: TerminalRequest, stdin: int | None) -> Iterator[ControllingTerminal | None]:
    """A new terminal, for a start inside the block. None if there can be none. `stdin` is the command's pipe."""
    with ExitStack() as stack:
        try:
            terminal = _open_and_send(request, stdin if request.as_stdin else None, stack)
        except OSError as error:
            request.on_failure(error.strerror or str(error))
            terminal = None
        yield terminal


def _open_and_send(request: TerminalRequest, stdin: int | None, stack: ExitStack) -> ControllingTerminal:
    def owned(descriptor: int) -> int:
        stack.callback(os.close, descriptor)
        return descriptor

    connection = stack.enter_context(socket.socket(socket.AF_UNIX))
    connection.settimeout(_ANSWER_SECONDS)
    connection.connect(request.socket)
    master, slave = map(owned, os.openpty())
    read, write = map(owned, os.pipe())
    os.set_blocking(read, False)
    termios.tcsetwinsize(master, (request.rows, request.cols))
    own_slave = owned(os.open(os.ttyname(slave), os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK))
    socket.send_fds(connection, [b"T"], [master, own_slave] if stdin is None else [master, own_slave, stdin])
    with suppress(TimeoutError):
        connection.recv(1)
    return ControllingTerminal(master, slave, stdin is not None, connection.fileno(), (read, write))

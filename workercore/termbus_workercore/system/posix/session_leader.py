"""The parent of a command that has a controlling terminal beside its pipes. It runs as a bare script.

When a session's leader exits, the kernel sends SIGHUP to the terminal's foreground group. That would end what the
command has left to finish, such as a `tee`. So this process leads the session, as a shell does, and takes the
foreground back before it ends in the same way as the command.

Its argument is the command's pid. Its stdin is the terminal, and its stdout the connection to the `tty_socket`. It
starts with every signal blocked, so that one sent to all of the run's processes has only the command's own effect.
"""

import os
import signal
import sys
from contextlib import suppress

assert sys.platform != "win32"

import resource


def main() -> None:
    command = int(sys.argv[1])
    while os.WIFSTOPPED(status := os.waitpid(command, os.WUNTRACED)[1]):
        _report_stop(command, os.WSTOPSIG(status))
    # A terminal that has hung up has no foreground.
    with suppress(OSError):
        os.tcsetpgrp(0, os.getpgrp())
    if os.WIFSIGNALED(status):
        _die_of(os.WTERMSIG(status))
    os._exit(os.WEXITSTATUS(status))


def _report_stop(command: int, number: int) -> None:
    try:
        os.write(1, bytes([number]))
    except OSError:
        # Nobody is left to resume a command that has suspended itself.
        if number == signal.SIGTSTP:
            os.killpg(command, signal.SIGCONT)


def _die_of(number: int) -> None:
    # A core dump must be the command's alone. Linux ignores a limit of 0 where dumps go to a program, but not one of 1.
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_CORE, (1, 1))
    with suppress(OSError):
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
    os.kill(os.getpid(), number)


if __name__ == "__main__":
    main()

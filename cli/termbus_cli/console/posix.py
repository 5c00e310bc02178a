"""The console on POSIX."""

import errno
import os
import select
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from types import FrameType
from typing import Any

assert sys.platform != "win32"

import termios
import tty

from termbus_runtime.pipe_size import USUAL_PIPE_BYTES, widen_pipe

TERMINATING_SIGNALS = (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)

_SHELLS = ("sh", "ash", "bash", "dash", "fish", "ksh", "mksh", "tcsh", "zsh")
_READ_BYTES = 512 << 10
# How soon a job that was brought to the foreground starts to read its terminal.
_BACKGROUND_PAUSE_SECONDS = 0.2
# As much as a run may get ahead of its reader. With less, events are often received into fresh pages.
_FLOOD_FREE_MEMORY_BYTES = 8 << 20
_LINUX_PTY_MAJORS = range(136, 144)


@contextmanager
def _restore_settings() -> Iterator[list[Any]]:
    found = termios.tcgetattr(0)
    try:
        yield termios.tcgetattr(0)
    finally:
        # A terminal that has hung up has no settings left.
        with suppress(termios.error):
            termios.tcsetattr(0, termios.TCSADRAIN, found)


@contextmanager
def raw_mode() -> Iterator[None]:
    """Every key is passed on as it is pressed, Ctrl+C too."""
    with _restore_settings():
        tty.setraw(0, termios.TCSADRAIN)
        yield


@contextmanager
def line_mode(immediate_key: bytes) -> Iterator[None]:
    """Lines are edited and echoed as usual, but `immediate_key` is passed on without waiting for Enter."""
    with _restore_settings() as settings:
        if immediate_key:
            settings[tty.CC][termios.VEOL] = immediate_key
        termios.tcsetattr(0, termios.TCSADRAIN, settings)
        yield


def read_input() -> bytes:
    """Some of stdin, or nothing at its end. Call it from a thread that has no other job."""
    # A background job that reads its terminal is suspended by SIGTTIN. With that blocked, the read fails with EIO.
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    while True:
        try:
            return os.read(0, _READ_BYTES)
        except BlockingIOError:
            select.select([0], [], [])
        except OSError as error:
            if error.errno != errno.EIO or not os.isatty(0):
                raise
            time.sleep(_BACKGROUND_PAUSE_SECONDS)


def outputs_are_one_file() -> bool:
    """Whether stdout and stderr are the same file, pipe or terminal, so that their order shows. Not the null device."""
    out, err = os.fstat(1), os.fstat(2)
    # On macOS, sockets can all have the inode 0.
    return bool(out.st_ino) and os.path.samestat(out, err) and not os.path.samestat(out, os.stat(os.devnull))


@cache
def _expect_flood(descriptor: int) -> None:
    widen_pipe(descriptor)
    if sys.platform == "linux":
        from termbus_runtime.linux import keep_freed_memory

        keep_freed_memory(_FLOOD_FREE_MEMORY_BYTES)


def write_all(descriptor: int, data: bytes) -> None:
    if len(data) > USUAL_PIPE_BYTES:
        _expect_flood(descriptor)
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(descriptor, rest) :]
        except BlockingIOError:
            # Node.js, for one, hands its children non-blocking pipes.
            select.select([], [descriptor], [])
        except OSError as error:
            error.filename = "the output"
            raise


@contextmanager
def on_resize(callback: Callable[[], None]) -> Iterator[None]:
    before = signal.signal(signal.SIGWINCH, lambda *_: callback())
    try:
        yield
    finally:
        signal.signal(signal.SIGWINCH, before)


@contextmanager
def on_suspend(paused: Callable[[], AbstractContextManager[None]]) -> Iterator[None]:
    """Ctrl+Z suspends this process inside a `with paused()` block, and inside those of any enclosing `on_suspend`."""

    def suspend(number: int, frame: FrameType | None) -> None:
        with paused():
            if callable(before):
                before(number, frame)
            else:
                handler = signal.signal(signal.SIGTSTP, signal.SIG_DFL)
                signal.raise_signal(signal.SIGTSTP)
                signal.signal(signal.SIGTSTP, handler)

    before = signal.getsignal(signal.SIGTSTP)
    signal.signal(signal.SIGTSTP, suspend)
    try:
        yield
    finally:
        signal.signal(signal.SIGTSTP, before)


def shell_awaits_sigint() -> bool:
    """Whether this is a shell's foreground job. A shell ends a loop or a list only if SIGINT kills the job.

    It shows that as 130. Any other parent could tell the difference, and has been promised an exit with that code.
    """
    import psutil

    with suppress(OSError, psutil.Error), open("/dev/tty", "rb", buffering=0) as terminal:
        parent = os.path.basename(psutil.Process(os.getppid()).exe())
        return parent in _SHELLS and os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False


def terminal_id() -> str:
    """Tells the terminal on stdout from every other, also from an earlier one with the same device."""
    device = os.fstat(1)
    # Linux makes a PTY's device file anew each time. Any other file outlasts its terminal.
    is_made_anew = sys.platform == "linux" and os.major(device.st_rdev) in _LINUX_PTY_MAJORS
    return f"{device.st_rdev} {device.st_ctime_ns if is_made_anew else os.getsid(0)}"

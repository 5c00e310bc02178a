"""The console on Windows."""

import ctypes
import errno
import os
import shutil
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

assert sys.platform == "win32"

import msvcrt

TERMINATING_SIGNALS = (signal.SIGTERM, signal.SIGBREAK)

_READ_BYTES = 512 << 10
# The size is polled, since a console reports a resize only as an input event, which reading it as a file drops.
_SIZE_POLL_SECONDS = 0.2
_PROCESSED_LINE_AND_ECHO_INPUT = 0x1 | 0x2 | 0x4
_VIRTUAL_TERMINAL_INPUT = 0x200
_VIRTUAL_TERMINAL_OUTPUT = 0x1 | 0x4
_NO_AUTOMATIC_RETURN = 0x8


@contextmanager
def _mode(descriptor: int, on: int, off: int = 0) -> Iterator[None]:
    kernel = ctypes.WinDLL("kernel32")
    handle, found = ctypes.c_void_p(msvcrt.get_osfhandle(descriptor)), ctypes.c_ulong()
    is_console = kernel.GetConsoleMode(handle, ctypes.byref(found))
    if is_console:
        kernel.SetConsoleMode(handle, found.value & ~off | on)
    try:
        yield
    finally:
        if is_console:
            kernel.SetConsoleMode(handle, found.value)


@contextmanager
def raw_mode() -> Iterator[None]:
    """Every key is passed on as it is pressed, Ctrl+C too."""
    with (
        _mode(0, _VIRTUAL_TERMINAL_INPUT, _PROCESSED_LINE_AND_ECHO_INPUT),
        _mode(1, _VIRTUAL_TERMINAL_OUTPUT | _NO_AUTOMATIC_RETURN),
    ):
        yield


def line_mode(immediate_key: bytes) -> AbstractContextManager[None]:
    """Lines are edited and echoed as usual. A console passes on no key before Enter, not even `immediate_key`."""
    return _mode(1, _VIRTUAL_TERMINAL_OUTPUT)


def read_input() -> bytes:
    """Some of stdin, or nothing at its end. Call it from a thread that has no other job."""
    # Python's own file reads a console as UTF-8, and anything else without translating line ends.
    data: bytes = sys.stdin.buffer.raw.read(_READ_BYTES)  # type: ignore[attr-defined, union-attr, unused-ignore]
    return data


def outputs_are_one_file() -> bool:
    """Whether stdout and stderr are the same file, pipe or console, so that their order shows. Not the null device."""
    out, err = (ctypes.c_void_p(msvcrt.get_osfhandle(descriptor)) for descriptor in (1, 2))
    # NUL passes for a terminal too, but has no console mode.
    if os.isatty(1):
        return all(ctypes.WinDLL("kernel32").GetConsoleMode(it, ctypes.byref(ctypes.c_ulong())) for it in (out, err))
    # A pipe has no inode to compare.
    return bool(ctypes.WinDLL("kernelbase").CompareObjectHandles(out, err))


def write_all(descriptor: int, data: bytes) -> None:
    file = (sys.stdout if descriptor == 1 else sys.stderr).buffer
    try:
        file.write(data)
        file.flush()
    except OSError as error:
        # A pipe without a reader gives EINVAL here.
        if error.errno != errno.EINVAL or os.isatty(descriptor):
            raise
        raise BrokenPipeError from error


@contextmanager
def on_resize(callback: Callable[[], None]) -> Iterator[None]:
    done = threading.Event()

    def watch() -> None:
        size = shutil.get_terminal_size()
        while not done.wait(_SIZE_POLL_SECONDS):
            if size != (size := shutil.get_terminal_size()):
                callback()

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def on_suspend(paused: Callable[[], AbstractContextManager[None]]) -> AbstractContextManager[None]:
    """Windows has no job control."""
    return nullcontext()


def shell_awaits_sigint() -> bool:
    """A process on Windows ends with a code alone."""
    return False


def terminal_id() -> str:
    """Tells this console from every other. A pseudoconsole has a window too, which is hidden."""
    return str(ctypes.WinDLL("kernel32").GetConsoleWindow())

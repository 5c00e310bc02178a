"""The Linux calls for traits that Python has no function for."""

import ctypes
import errno
import os
import sys
from collections.abc import Callable
from functools import cache, partial

assert sys.platform == "linux"

# The C library has no function for these either. Newer architectures share one numbering.
_X86_64 = {
    "set_mempolicy": 238, "get_mempolicy": 239, "ioprio_set": 251, "ioprio_get": 252, "sched_setattr": 314,
    "sched_getattr": 315,
}  # fmt: skip
_GENERIC = {
    "ioprio_set": 30, "ioprio_get": 31, "get_mempolicy": 236, "set_mempolicy": 237, "sched_setattr": 274,
    "sched_getattr": 275,
}  # fmt: skip
# What Python was built for. Under `setarch`, `uname` names another architecture.
_ARCHITECTURE = getattr(sys.implementation, "_multiarch", "").partition("-")[0]
_NUMBERS = {"x86_64": _X86_64, "aarch64": _GENERIC, "riscv64": _GENERIC, "loongarch64": _GENERIC}.get(_ARCHITECTURE, {})

_libc = ctypes.CDLL(None)


def call(name: str, *arguments: int | ctypes.Array[ctypes.c_char]) -> int:
    """Call a function of the C library or, failing that, the system call of that name. Raises OSError."""
    if (result := _function(name, len(arguments))(*arguments)) == -1:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


@cache
def _function(name: str, argument_count: int) -> Callable[..., int]:
    if name in _NUMBERS:
        return partial(_function("syscall", argument_count + 1), _NUMBERS[name])
    if name in _GENERIC:
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))
    # Undeclared, a number would fill only the lower 32 bits of its word.
    return ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * argument_count, use_errno=True)((name, _libc))


def prctl(option: int, first: int = 0, second: int = 0) -> int:
    """The kernel refuses some options unless the arguments that they do not use are zero."""
    return call("prctl", option, first, second, 0, 0)


def buffer(content: bytes) -> ctypes.Array[ctypes.c_char]:
    return (ctypes.c_char * len(content)).from_buffer_copy(content)


def read_small_file(path: str) -> str:
    """A file of /proc or /sys, in a third of the time that `open` takes."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return os.read(descriptor, 1 << 16).decode(errors="replace")
    finally:
        os.close(descriptor)

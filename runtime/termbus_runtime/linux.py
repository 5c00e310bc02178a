"""Linux system calls that work alike in every build of Python.

Python has a function for some of these only if it was built against a recent C library, and conda-forge's is not. So
they are called in the C library that is installed.
"""

import ctypes
import os
import sys
from pathlib import Path

assert sys.platform == "linux"

_MFD_CLOEXEC = 1
# glibc has had no function for it until 2.36. The number is the same on every architecture.
_SYS_PIDFD_OPEN = 434

_SPLICE_F_NONBLOCK = 2
_FALLOC_FL_KEEP_SIZE, _FALLOC_FL_PUNCH_HOLE = 1, 2
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_PR_SET_PDEATHSIG = 1
# The fields of /proc/PID/stat that say where the command line is, counted from the one after the name.
_ARG_START, _ARG_END = 45, 46

_libc = ctypes.CDLL(None, use_errno=True)
_libc.splice.argtypes = (ctypes.c_int, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_uint)
_libc.splice.restype = ctypes.c_ssize_t
_libc.fallocate64.argtypes = (ctypes.c_int, ctypes.c_int, ctypes.c_int64, ctypes.c_int64)


def memfd_create(name: str) -> int:
    """A file that exists only in memory, for as long as some process has a descriptor of it."""
    return _checked(_libc.memfd_create(name.encode(), _MFD_CLOEXEC))


def pidfd_open(pid: int) -> int:
    """A descriptor that becomes readable when the process exits. Linux has it since 5.3."""
    return _checked(_libc.syscall(ctypes.c_long(_SYS_PIDFD_OPEN), ctypes.c_long(pid), ctypes.c_long(0)))


def splice(source: int, target: int, most: int) -> int:
    """Move bytes inside the kernel without blocking, from a pipe or to one, and return how many."""
    # Python's own function makes the same system call, and is quicker to call in a flood.
    if hasattr(os, "splice"):
        return os.splice(source, target, most, None, None, _SPLICE_F_NONBLOCK)
    return splice_at(source, target, most, None)


def splice_at(source: int, target: int, most: int, position_address: int | None) -> int:
    """`splice` to the 64-bit position in `target` that is stored at this address. The kernel advances it itself."""
    return _checked(_libc.splice(source, None, target, position_address, most, _SPLICE_F_NONBLOCK))


def punch_hole(descriptor: int, start: int, length: int) -> None:
    """Free a part of a file, which then reads as zeros. The file keeps its length."""
    _checked(_libc.fallocate64(descriptor, _FALLOC_FL_PUNCH_HOLE | _FALLOC_FL_KEEP_SIZE, start, length))


def keep_freed_memory(size: int) -> None:
    """Have `malloc` reuse blocks of up to this size, and keep this much free, where it would give them back."""
    for option in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
        _libc.mallopt(option, size)


def signal_at_parent_exit(number: int) -> None:
    _checked(_libc.prctl(_PR_SET_PDEATHSIG, *map(ctypes.c_ulong, (number, 0, 0, 0))))


def rename_process(name: str, argv: list[str]) -> None:
    """Set what `top` and `ps` show. `argv` is cut to the length of the original, since the environment follows that."""
    fields = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()
    if start := int(fields[_ARG_START]):
        size = int(fields[_ARG_END]) - start
        ctypes.memmove(start, os.fsencode("\0".join(argv))[: size - 1].ljust(size, b"\0"), size)
    Path("/proc/self/comm").write_text(name)


def _checked(result: int) -> int:
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number))
    return result

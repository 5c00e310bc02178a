"""Keeping ptyprocess from closing a million descriptors that are not open.

Its child calls `os.closerange` up to the soft limit on descriptors, or to 1,048,576 if the limit is higher. On macOS,
and on a Python built against an old glibc, that is one system call for each number, while the worker waits.
"""

import os
import resource
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

assert sys.platform != "win32"

# For the spawn itself, and for what other threads open meanwhile.
_SPARE_DESCRIPTORS = 64


@contextmanager
def lowered_nofile_limit(preexec: Callable[[], None]) -> Iterator[Callable[[], None]]:
    """Lower the soft limit to a little above what is open. Gives a `preexec` that first restores it in the child."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)

    def restore() -> None:
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))

    def in_child() -> None:
        restore()
        preexec()

    resource.setrlimit(resource.RLIMIT_NOFILE, (min(soft, _descriptor_bound() + _SPARE_DESCRIPTORS), hard))
    try:
        yield in_child
    finally:
        restore()


def _descriptor_bound() -> int:
    """No open descriptor is above this."""
    if sys.platform == "linux":
        # The size of the kernel's table. Listing the descriptors of 1,000 terminals would take longer than the fork.
        return int(Path("/proc/self/status").read_bytes().partition(b"\nFDSize:")[2].split()[0])
    return max(map(int, os.listdir("/dev/fd")))

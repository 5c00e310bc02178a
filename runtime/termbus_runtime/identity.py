"""Telling a process from a later one with the same pid, and this boot of the kernel from the last.

Services of different versions compare these strings with each other's, so their form stays as it was released.
"""

import sys
from functools import cache

import psutil

from termbus_runtime.files import read_bytes

_HALF_A_MICROSECOND = 5e-7


@cache
def boot_id() -> str:
    if sys.platform == "linux":
        return read_bytes("/proc/sys/kernel/random/boot_id").decode().strip()
    # The first process starts with the system, and its start time does not drift as the boot time does.
    try:
        return str(int(_start_time(psutil.Process(4 if sys.platform == "win32" else 1))))
    except psutil.Error:
        return f"minute {psutil.boot_time() // 60}"


def process_identity(pid: int) -> str | None:
    """A string that no other process with this pid has had or will have.

    None if it is gone, a zombie, or hidden from this user. Any other failure, such as a lack of descriptors, says
    nothing about the process, and raises OSError.
    """
    try:
        if sys.platform == "linux":
            # psutil adds the boot time to these ticks, and that moves whenever the clock is set.
            fields = read_bytes(f"/proc/{pid}/stat").rpartition(b")")[2].split()
            return None if not fields or fields[0] == b"Z" else f"{boot_id()}:{int(fields[19])}"
        process = psutil.Process(pid)
        return None if process.status() == psutil.STATUS_ZOMBIE else str(_start_time(process))
    except (FileNotFoundError, ProcessLookupError, PermissionError, psutil.Error):
        return None


def convert_released_identity(pid: int, stored: str) -> str:
    """An identity that the first release stored, as `process_identity` gives it now.

    On macOS it could be too large by whole seconds: those by which the clock had been set since the worker started.
    A later process with that pid has a later start time, or at least other microseconds.
    """
    if sys.platform == "darwin" and stored and (current := process_identity(pid)):
        added = float(stored) - float(current)
        if added > 0 and abs(added - round(added)) < _HALF_A_MICROSECOND:
            return current
    return stored


def _start_time(process: psutil.Process) -> float:
    """As the kernel noted it when the process started."""
    if sys.platform == "darwin":
        # The public method adds the seconds by which the clock has been set since psutil was imported.
        return float(process._proc.create_time(monotonic=True))  # type: ignore[attr-defined]
    return process.create_time()

"""What the programs on a PTY are doing, as far as the kernel tells. Linux tells the most, and the rest is "no"."""

import fcntl
import os
import platform
import re
import select
import signal
import sys
from contextlib import suppress

import psutil

from termbus_ptyworker.system.interface import Activity
from termbus_runtime.files import read_bytes

assert sys.platform != "win32"

_LINUX = sys.platform == "linux"
_LISTS_CHILDREN = os.path.exists("/proc/thread-self/children")
# Opens the other end of a PTY's master, with no need for its path. From asm-generic/ioctls.h.
_TIOCGPTPEER = 0x5441
# The numbers of the system calls, and of their variants. On another architecture nothing is known.
_X86_64 = {"read": (0, 19), "select": (23, 270), "poll": (7, 232, 271, 281, 441), "futex": (202,)}
_GENERIC = {"read": (63, 65), "select": (72,), "poll": (22, 73, 441), "futex": (98,)}
_32_BIT = {"read": (3, 145), "select": (142, 308, 335), "poll": (168, 252, 256, 346), "futex": (240,)}
_CALLS = {
    "x86_64": _X86_64, "aarch64": _GENERIC, "riscv64": _GENERIC, "loongarch64": _GENERIC, "i686": _32_BIT,
    "armv7l": _32_BIT,
}.get(platform.machine(), {})  # fmt: skip
_CALL_NAMES = {str(number): name for name, numbers in _CALLS.items() for number in numbers}
# A build has hundreds of processes in the foreground, and the one that asks is near the top.
_MAX_GROUP = 32
_TERMINAL_DEVICE = re.compile(r"/dev/(tty|pts/\d+)")
_CAUGHT_SIGNALS = re.compile(rb"\nSigCgt:\s*(\w+)")
_GONE_OR_DENIED = (OSError, psutil.Error)


class PosixProbe:
    def __init__(self, master: int, first_pid: int) -> None:
        self._master = master
        self._first_pid = first_pid

    def has_unread_input(self) -> bool:
        if not _LINUX:
            return False
        try:
            peer = fcntl.ioctl(self._master, _TIOCGPTPEER, os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK | os.O_CLOEXEC)
        except OSError:
            return False
        try:
            # Unlike FIONREAD, this also sees input that the kernel has yet to pass from one end to the other.
            poller = select.poll()
            poller.register(peer, select.POLLIN)
            return any(events == select.POLLIN for _, events in poller.poll(0))
        finally:
            os.close(peer)

    def foreground_argv(self) -> list[str]:
        return _argv(group) if (group := self._foreground()) else []

    def foreground_commands(self) -> list[list[str]]:
        return [argv for pid in self._group(self._foreground()) if (argv := _argv(pid))]

    def activity(self) -> Activity:
        found = map(_activity, self._group(self._foreground())) if _LINUX and _CALLS else ()
        return min(found, key=lambda activity: activity.value, default=Activity.UNKNOWN)

    def first_is_in_foreground(self) -> bool:
        return self._foreground() == self._first_pid

    def is_stopped(self) -> bool:
        return any(map(_is_stopped, self._group(self._first_pid)))

    def awaits_continue(self) -> bool:
        # One that has a child may only have lent the terminal to that, as an editor does for a shell command.
        return any(_catches_continue(pid) and not _children(pid) for pid in self._group(self._first_pid))

    def is_blocked_reading(self) -> bool:
        return self.activity() is Activity.READING

    def resume(self) -> None:
        with suppress(OSError):
            os.killpg(self._first_pid, signal.SIGCONT)

    def _foreground(self) -> int:
        try:
            return os.tcgetpgrp(self._master)
        except OSError:
            return 0

    def _group(self, group: int) -> list[int]:
        """A process group's leader, and those of its descendants and of the first process's that are in it too."""
        found = [group] if group > 0 else []
        # The commands of a shell's pipeline are siblings, and the leader may be the first to exit.
        if group > 0 and group != self._first_pid:
            found += [pid for pid in _children(self._first_pid) if pid != group and _group_of(pid) == group]
        for pid in found:
            if len(found) < _MAX_GROUP:
                found += [child for child in _children(pid) if _group_of(child) == group]
        return found


def _group_of(pid: int) -> int | None:
    with suppress(OSError):
        return os.getpgid(pid)
    return None


def _argv(pid: int) -> list[str]:
    with suppress(*_GONE_OR_DENIED):
        return psutil.Process(pid).cmdline()
    return []


def _children(pid: int) -> list[int]:
    with suppress(*_GONE_OR_DENIED):
        if not _LISTS_CHILDREN:
            # This reads every process of the machine.
            return [child.pid for child in psutil.Process(pid).children()]
        lists = (read_bytes(f"/proc/{pid}/task/{thread}/children") for thread in os.listdir(f"/proc/{pid}/task"))
        return [int(child) for listed in lists for child in listed.split()]
    return []


def _is_stopped(pid: int) -> bool:
    with suppress(*_GONE_OR_DENIED):
        if _LINUX:
            # This follows each key that is typed into a line, and psutil takes four times as long.
            return read_bytes(f"/proc/{pid}/stat").rpartition(b") ")[2].startswith(b"T")
        return psutil.Process(pid).status() == psutil.STATUS_STOPPED
    return False


def _catches_continue(pid: int) -> bool:
    with suppress(OSError):
        if caught := _CAUGHT_SIGNALS.search(read_bytes(f"/proc/{pid}/status")):
            return bool(int(caught[1], 16) >> (signal.SIGCONT - 1) & 1)
    return False


def _activity(pid: int) -> Activity:
    """Only its main thread counts, since a server may keep another one reading for as long as it runs."""
    try:
        number, *arguments = read_bytes(f"/proc/{pid}/syscall").decode().split()
    except PermissionError:
        return Activity.UNKNOWN
    except OSError:
        return Activity.UNKNOWN if os.path.exists(f"/proc/{pid}") else Activity.SLEEPING
    if number == "running":
        return Activity.RUNNING
    if (call := _CALL_NAMES.get(number)) is None:
        return Activity.SLEEPING
    first, readable, _, _, timeout = (int(argument, 16) for argument in arguments[:5])
    if call == "read":
        return Activity.READING if _is_terminal(pid, first) else Activity.SLEEPING
    # readline waits in a select of stdin alone. A thread that waits for a futex may have another poll for it.
    only_stdin = call == "select" and first == 1 and readable and not timeout
    return Activity.READING if only_stdin and _is_terminal(pid, 0) else Activity.POLLING


def _is_terminal(pid: int, descriptor: int) -> bool:
    with suppress(OSError):
        return bool(_TERMINAL_DEVICE.fullmatch(os.readlink(f"/proc/{pid}/fd/{descriptor}")))
    return False

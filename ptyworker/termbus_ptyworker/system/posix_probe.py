"""What the programs on a PTY are doing, as far as the kernel tells. Linux tells the most, and the rest is "no"."""

import fcntl
import os
import platform
import re
import select
import signal
import sys
from contextlib import suppress
from pathlib import Path

import psutil

assert sys.platform != "win32"

_LINUX = sys.platform == "linux"
_LISTS_CHILDREN = os.path.exists("/proc/thread-self/children")
# Opens the other end of a PTY's master, with no need for its path. From asm-generic/ioctls.h.
_TIOCGPTPEER = 0x5441
# The number of the system call `read`, which is 3 on the older architectures.
_READ = {"x86_64": "0", "aarch64": "63", "riscv64": "63", "loongarch64": "63"}.get(platform.machine(), "3")
_TERMINAL_DEVICE = re.compile(r"/dev/(tty|pts/\d+)")
_CAUGHT_SIGNALS = re.compile(r"^SigCgt:\s*(\w+)", re.MULTILINE)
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
        with suppress(*_GONE_OR_DENIED):
            if group := self._foreground():
                return psutil.Process(group).cmdline()
        return []

    def first_is_in_foreground(self) -> bool:
        return self._foreground() == self._first_pid

    def is_stopped(self) -> bool:
        return any(map(_is_stopped, self._group(self._first_pid)))

    def awaits_continue(self) -> bool:
        # One that has a child may only have lent the terminal to that, as an editor does for a shell command.
        return any(_catches_continue(pid) and not _children(pid) for pid in self._group(self._first_pid))

    def is_blocked_reading(self) -> bool:
        return any(map(_reads_terminal, self._group(self._foreground())))

    def resume(self) -> None:
        with suppress(OSError):
            os.killpg(self._first_pid, signal.SIGCONT)

    def _foreground(self) -> int:
        try:
            return os.tcgetpgrp(self._master)
        except OSError:
            return 0

    def _group(self, group: int) -> list[int]:
        """A process group's leader, and those of its descendants that are in it too."""
        found = [group] if group > 0 else []
        for pid in found:
            for child in _children(pid):
                with suppress(OSError):
                    if os.getpgid(child) == group:
                        found.append(child)
        return found


def _children(pid: int) -> list[int]:
    with suppress(*_GONE_OR_DENIED):
        if not _LISTS_CHILDREN:
            # This reads every process of the machine.
            return [child.pid for child in psutil.Process(pid).children()]
        threads = Path(f"/proc/{pid}/task").iterdir()
        return [int(child) for thread in threads for child in (thread / "children").read_bytes().split()]
    return []


def _is_stopped(pid: int) -> bool:
    with suppress(*_GONE_OR_DENIED):
        return psutil.Process(pid).status() == psutil.STATUS_STOPPED
    return False


def _catches_continue(pid: int) -> bool:
    with suppress(OSError):
        if caught := _CAUGHT_SIGNALS.search(Path(f"/proc/{pid}/status").read_text(errors="replace")):
            return bool(int(caught[1], 16) >> (signal.SIGCONT - 1) & 1)
    return False


def _reads_terminal(pid: int) -> bool:
    """Only its main thread counts, since a server may keep another one reading for as long as it runs."""
    with suppress(OSError):
        call, *arguments = Path(f"/proc/{pid}/syscall").read_text().split()
        if call == _READ:
            return bool(_TERMINAL_DEVICE.fullmatch(os.readlink(f"/proc/{pid}/fd/{int(arguments[0], 16)}")))
    return False

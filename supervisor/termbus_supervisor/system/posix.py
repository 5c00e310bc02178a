"""Sessions, signals, orphans and exec, on Linux and macOS."""

import asyncio
import ctypes
import os
import resource
import signal
import sys
import tempfile
from collections.abc import Callable, Container, Iterable
from contextlib import suppress
from typing import Any, NoReturn

assert sys.platform != "win32"

_PR_SET_CHILD_SUBREAPER = 36
_HANDLED = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1}
_ORIGINAL_LIMIT = resource.getrlimit(resource.RLIMIT_NOFILE)


def interpreter() -> str:
    return sys.executable


def apart() -> dict[str, Any]:
    """Options for `Popen` under which a service outlives its starter and that one's terminal."""
    return {"start_new_session": True, "preexec_fn": _restore_limit}


def become_keeper() -> None:
    """Get room for every run's descriptors, and become the parent of a dead worker's children."""
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_NOFILE, (_ORIGINAL_LIMIT[1], _ORIGINAL_LIMIT[1]))
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _HANDLED)


def on_child_exit(callback: Callable[[], None]) -> None:
    asyncio.get_running_loop().add_signal_handler(signal.SIGCHLD, callback)


def on_interrupt(callback: Callable[[], None]) -> None:
    """Ctrl+C calls `callback`, and closing the terminal costs no shell."""
    loop = asyncio.get_running_loop()
    loop.add_signal_handler(signal.SIGINT, callback)
    loop.add_signal_handler(signal.SIGHUP, lambda: None)


def reap_orphans(spared: Container[int], before_reaping: Callable[[int, int], None]) -> bool:
    """Reap dead children, having told their pids and return codes. False if one that is `spared` is in the way."""
    with suppress(ChildProcessError):
        if sys.platform == "linux":
            while info := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                if info.si_pid in spared:
                    return False
                before_reaping(info.si_pid, info.si_status if info.si_code == os.CLD_EXITED else -info.si_status)
                os.waitpid(info.si_pid, 0)
    return True


def replace_self(
    argv: Callable[[int], list[str]], env: dict[str, str], bequest: bytes, kept: Iterable[int]
) -> NoReturn:
    """Execute `argv` of a descriptor that holds `bequest`. The pid, the children and the `kept` descriptors stay."""
    if sys.platform == "linux":
        carrier = os.memfd_create("termbus-bequest")
    else:
        with tempfile.TemporaryFile() as file:
            carrier = os.dup(file.fileno())
    with open(carrier, "wb", closefd=False) as file:
        file.write(bequest)
    for descriptor in (carrier, *kept):
        os.set_inheritable(descriptor, True)
    # Until the new program has handlers, one of these would end it.
    signal.pthread_sigmask(signal.SIG_BLOCK, _HANDLED)
    _restore_limit()
    os.execve(sys.executable, argv(carrier), env)


def take_bequest(descriptor: int) -> bytes:
    with open(descriptor, "rb") as file:
        file.seek(0)
        return file.read()


def _restore_limit() -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, _ORIGINAL_LIMIT)

"""Preparing a worker's signals, descriptors and limits, so that its children start as they would from a shell."""

import os
import resource
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache

from termbus_contracts.traits import TERMINAL_SIGNALS

assert sys.platform != "win32"

# What a service needs for its own sockets and files, for a start, and for requests while they are served.
_HEADROOM = 64
# A run takes up to nine in its worker. The supervisor holds up to six of a task's, and four of a PTY's.
_DESCRIPTORS_PER_RUN = 10
# Beside a busy process it gets a tenth of a core. At the highest niceness it would all but stand still during a build.
_LOW_PRIORITY_NICENESS = 10
# A pattern that backtracks can take memory as fast as it takes time.
_LOW_PRIORITY_BYTES = 1 << 30
_ORIGINAL_LIMIT = resource.getrlimit(resource.RLIMIT_NOFILE)


def prepare_to_spawn() -> None:
    """Call this before anything is opened."""
    _records_slot()
    _null_device()
    # An ignored signal stays ignored across exec, but a handled one goes back to its default. Python itself ignores
    # SIGPIPE and SIGXFSZ, and a shell's `&` or nohup adds others.
    for number in signal.valid_signals():
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])


def can_ignore(names: Iterable[str]) -> bool:
    """Whether this worker can do without these signals for a moment: they come from a terminal, and it has none."""
    return TERMINAL_SIGNALS.issuperset(names) and not _has_terminal()


def ignore_signals(names: Iterable[str], until: ExitStack) -> None:
    for number in (signal.Signals[name] for name in names):
        # Setting a handler drops the SA_RESTART that asyncio has asked for.
        until.callback(signal.siginterrupt, number, False)
        until.callback(signal.signal, number, signal.signal(number, signal.SIG_IGN))


@cache
def _has_terminal() -> bool:
    with suppress(OSError):
        os.close(os.open("/dev/tty", os.O_RDONLY | os.O_NONBLOCK))
        return True
    return False


@cache
def _records_slot() -> int:
    """A low descriptor, kept for the purpose: sh cannot redirect to one above 9."""
    return os.open(os.devnull, os.O_WRONLY)


@cache
def _null_device() -> int:
    return os.open(os.devnull, os.O_RDWR)


@contextmanager
def records_pipe(env: dict[str, str]) -> Iterator[tuple[int, int]]:
    """Our end of a new pipe, and the descriptor that a child spawned inside the block inherits and finds in `env`."""
    ours, theirs = os.pipe()
    slot = _records_slot()
    status = os.fstat(theirs)
    env |= {"TERMBUS_RECORDS_FD": str(slot), "TERMBUS_RECORDS_ID": f"{status.st_dev}:{status.st_ino}"}
    os.dup2(theirs, slot)
    os.close(theirs)
    try:
        yield ours, slot
    except BaseException:
        os.close(ours)
        raise
    finally:
        os.dup2(_null_device(), slot, inheritable=False)


def max_live_runs() -> int | None:
    """How many runs the hard limit on descriptors has room for, here, in the next worker and in the supervisor."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    return None if hard == resource.RLIM_INFINITY else max((hard - _HEADROOM) // _DESCRIPTORS_PER_RUN, 1)


def raise_nofile_limit() -> Callable[[], None] | None:
    """Raise the limit on descriptors if it is near. Once it is raised, return a function that restores it in a child.

    Programs that use select() break under a high limit, and restoring it costs a full fork. So it is raised late.
    """
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft < hard and _open_count_near(soft):
        soft = min(soft * 4, hard) if hard != resource.RLIM_INFINITY else soft * 4
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
    if (soft, hard) == (for_child := child_nofile_limit()):
        return None
    return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, for_child)


def child_nofile_limit() -> tuple[int, int]:
    """The limit that this worker began with, less what `prlimit` may have taken from its hard limit since."""
    soft, hard = _ORIGINAL_LIMIT[0], resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    return soft if hard == resource.RLIM_INFINITY else min(soft, hard), hard


def _open_count_near(limit: int) -> bool:
    lowest_free = os.dup(_records_slot())
    os.close(lowest_free)
    return lowest_free > limit // 2 - _HEADROOM


def spawn_low_priority(argv: list[str]) -> "subprocess.Popen[bytes]":
    """A process of the worker's own, with pipes for its stdin and stdout, that gives way to all other work."""
    # It stays in this session, since Linux's autogroups compare niceness only within one.
    process = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd="/")
    with suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, process.pid, os.getpriority(os.PRIO_PROCESS, 0) + _LOW_PRIORITY_NICENESS)
    if sys.platform == "linux":
        with suppress(OSError):
            resource.prlimit(process.pid, resource.RLIMIT_AS, (_LOW_PRIORITY_BYTES, _LOW_PRIORITY_BYTES))
    return process

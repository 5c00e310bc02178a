"""The traits that every POSIX system has."""

import os
import resource
import signal
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

assert sys.platform != "win32"

LIMITS: dict[str, int] = {
    name: getattr(resource, f"RLIMIT_{name.upper()}")
    for name in ("as", "core", "cpu", "data", "fsize", "memlock", "nofile", "nproc", "rss", "stack")
}

# The C library keeps the signals between the named ones and the real-time ones for itself.
_FIRST_REAL_TIME_SIGNAL = 34
_SIGNAL_NAMES = {int(member): member.name for member in signal.Signals if member < _FIRST_REAL_TIME_SIGNAL}


def read_traits() -> dict[str, Any]:
    ignored = [number for number in signal.valid_signals() if signal.getsignal(number) == signal.SIG_IGN]
    return {
        "umask": umask_of_new_file(),
        "rlimits": read_limits(LIMITS),
        "nice": os.getpriority(os.PRIO_PROCESS, 0),
        "ignored_signals": signal_names(ignored),
        "blocked_signals": signal_names(signal.pthread_sigmask(signal.SIG_BLOCK, [])),
    }


def machine() -> str | None:
    return os.uname().nodename[:200] or "localhost"


def read_confinement() -> dict[str, str]:
    return {
        "user": f"{os.getuid()} {os.geteuid()}",
        "group": f"{os.getgid()} {os.getegid()}",
        # One login lists the user's own group among the others, and another does not. It makes no difference.
        "supplementary groups": str(sorted(set(os.getgroups()) - {os.getegid()})),
    }


def umask_of_new_file() -> int | None:
    """The call that gives the umask also sets it, and another thread might create a file before it was put back."""
    path = os.path.join(os.environ.get("TMPDIR") or "/tmp", f"termbus-umask-{os.urandom(8).hex()}")
    with suppress(OSError):
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o777))
        mode = os.stat(path).st_mode
        os.unlink(path)
        return ~mode & 0o777
    return None


def read_limits(numbers: dict[str, int]) -> dict[str, Any]:
    return dict(zip(numbers, _describe_limits(*map(resource.getrlimit, numbers.values())), strict=True))


@lru_cache(maxsize=1)
def _describe_limits(*limits: tuple[int, int]) -> list[Any]:
    """Each start reads the limits again, and they hardly ever change."""
    return [describe_limit(*limit) for limit in limits]


def describe_limit(soft: int, hard: int) -> Any:
    return _limit_value(soft) if soft == hard else [_limit_value(soft), _limit_value(hard)]


def _limit_value(value: int) -> int | str:
    """What stands for no limit is -1, 2**63 - 1 or 2**64 - 1, by system and by version of Python."""
    return value if 0 <= value < 2**63 - 1 else "unlimited"


def set_limit(number: int, limit: Any) -> None:
    pair = limit if isinstance(limit, list) else (limit, limit)
    soft, hard = (resource.RLIM_INFINITY if value == "unlimited" else value for value in pair)
    try:
        resource.setrlimit(number, (soft, hard))
    except ValueError:
        if (most := resource.getrlimit(number)[1]) == resource.RLIM_INFINITY:
            raise
        # Programs go by the soft limit, so it is brought as near as it can be.
        resource.setrlimit(number, (most if soft == resource.RLIM_INFINITY else min(soft, most), most))
        raise ValueError(f"the worker's hard limit is {most}") from None


def signal_names(numbers: Iterable[int]) -> list[str | int]:
    usable = (int(number) for number in numbers if number in _SIGNAL_NAMES or _FIRST_REAL_TIME_SIGNAL <= number <= 64)
    return [_SIGNAL_NAMES.get(number, number) for number in sorted(usable)]


def _for_each_signal(change: Callable[[int], object], names: list[str | int]) -> None:
    unknown = []
    for name in names:
        number = name if isinstance(name, int) else getattr(signal, name, None)
        if number is not None and number in signal.valid_signals():
            change(number)
        else:
            unknown.append(str(name))
    if unknown:
        raise ValueError(f"the worker's system has no signal {', '.join(unknown)}")


SETTERS: dict[str, Callable[[Any], object]] = {
    "nice": lambda value: os.setpriority(os.PRIO_PROCESS, 0, value),
    # A worker's child starts with no signal ignored or blocked.
    "ignored_signals": partial(_for_each_signal, lambda number: signal.signal(number, signal.SIG_IGN)),
    "blocked_signals": partial(_for_each_signal, lambda number: signal.pthread_sigmask(signal.SIG_BLOCK, [number])),
    **{f"rlimits.{name}": partial(set_limit, number) for name, number in LIMITS.items()},
}
"""In the order in which to call them. Limits come last, since a low one could make another setter fail."""

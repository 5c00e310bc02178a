"""The mark by which a run's processes are found, however they have detached themselves.

The mark is the soft value of RLIMIT_LOCKS, a limit that Linux has not enforced since 2.4 and that programs leave alone.
It is inherited across fork, exec and setsid. Unlike the environment, it outlasts `env -i` and a rewritten title.
Other systems have no such limit, and there only the variable TERMBUS_RUN_UID tells.
"""

import hashlib
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from termbus._traits.run_limit import LOWEST_MARK, RLIMIT_LOCKS, clear_run_limit

UID_VARIABLE = "TERMBUS_RUN_UID"
_SOFT_LIMIT = re.compile(rb"^Max file locks +(\d+)", re.MULTILINE)


def mark_of_run(uid: str) -> int:
    return LOWEST_MARK | int.from_bytes(hashlib.blake2b(uid.encode(), digest_size=7).digest())


def mark_of_process(pid: int) -> int | None:
    """This can be read for a zombie, and for another user's process. Raises OSError if the process is gone."""
    if sys.platform != "linux":
        return None
    with open(f"/proc/{pid}/limits", "rb") as file:
        found = _SOFT_LIMIT.search(file.read())
    return int(found[1]) if found and int(found[1]) >= LOWEST_MARK else None


def can_mark() -> bool:
    """False also where an administrator has set a hard limit on locks, since a mark would be above it."""
    if sys.platform != "linux":
        return False
    import resource

    return resource.getrlimit(RLIMIT_LOCKS)[1] == resource.RLIM_INFINITY


@contextmanager
def marking_children(uid: str) -> Iterator[None]:
    """A child that is started inside the block inherits the run's mark."""
    if sys.platform == "win32" or not can_mark():
        yield
        return
    import resource

    before = resource.getrlimit(RLIMIT_LOCKS)
    resource.setrlimit(RLIMIT_LOCKS, (mark_of_run(uid), before[1]))
    try:
        yield
    finally:
        resource.setrlimit(RLIMIT_LOCKS, before)


def drop_run_mark() -> None:
    """Keep what this process starts from now on out of the run that it is in, so that it outlives that run's stop."""
    os.environ.pop(UID_VARIABLE, None)
    clear_run_limit()

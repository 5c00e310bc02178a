"""The limit on open descriptors, for the services that hold one for each client."""

import os
import sys
from contextlib import suppress
from functools import cache

import psutil

RESERVED_DESCRIPTORS = 32
"""Clients never get these. They are for the service's own files, its child processes and the other services."""
RAISE_THE_LIMIT = "close some clients, or raise `ulimit -Hn` and start termbus again"

if sys.platform == "win32":
    # The loop's `select` fails with more sockets than this.
    _SELECT_SOCKETS = 512

    def use_hard_limit() -> None:
        """Windows has no such limit."""

    def descriptor_limit() -> int:
        return _SELECT_SOCKETS

    def open_descriptors() -> int:
        """Only the loop's own sockets count against the limit, and the reserve covers those that it starts with."""
        return 0

else:
    import resource

    # macOS calls its hard limit infinite, and yet refuses a soft one above a setting that is at least the second.
    _LIMITS_TO_TRY = (1 << 20, 10_240)

    def use_hard_limit() -> None:
        """Raise the soft limit as far as it goes. If it cannot be raised, `descriptor_limit` still tells the truth."""
        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        for most in _LIMITS_TO_TRY:
            wanted = most if hard == resource.RLIM_INFINITY else min(most, hard)
            with suppress(ValueError, OSError):
                if wanted > descriptor_limit():
                    resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
                return

    def descriptor_limit() -> int:
        soft = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        return sys.maxsize if soft == resource.RLIM_INFINITY else soft

    def open_descriptors() -> int:
        return _process(os.getpid()).num_fds()

    # The broker counts them at each heartbeat, and making this object takes longer than counting.
    _process = cache(psutil.Process)


def free_descriptors() -> int:
    return descriptor_limit() - open_descriptors()

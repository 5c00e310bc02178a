"""The resource limit that marks a run's processes on Linux. `termbus_runtime.run_mark` explains it.

This much is in the library because `Client.open` clears the mark, and a start must not pass it on.
"""

import sys

RLIMIT_LOCKS = 10
"""Python has no name for it."""
LOWEST_MARK = 1 << 62
"""Every mark is at least this, which tells it from a limit that someone has really set."""


def clear_run_limit(pid: int = 0) -> None:
    """Raise the soft limit of a process to its hard one. The pid 0 is this process."""
    if sys.platform == "linux":
        import resource

        _, hard = resource.prlimit(pid, RLIMIT_LOCKS)
        resource.prlimit(pid, RLIMIT_LOCKS, (hard, hard))

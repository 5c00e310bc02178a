"""What a command in the foreground does for a run with `retries`: it tells each retry, and passes on no piped input."""

import os
from contextlib import suppress

from termbus import Handle
from termbus_contracts.errors import TermbusError
from termbus_contracts.runs import Run


class RetryNotices:
    def __init__(self) -> None:
        self._told = 0

    def take(self, run: Run) -> list[str]:
        """One for each retry since the last call. A Run has the cause only of the latest."""
        failed = run.attempt if run.retry_at else run.attempt - 1
        untold, self._told = range(self._told + 1, failed + 1), max(self._told, failed)
        causes = {failed: f": {run.last_failure}"}
        return [f"try {number} of {run.retries + 1} failed{causes.get(number, '')}. Trying again" for number in untold]


class EmptyInput:
    """Stands in for a stdin that a failed try would use up. Each try on a PTY gets Ctrl+D, so that no read hangs."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle
        self._ended = 0

    @staticmethod
    def is_needed(run: Run) -> bool:
        return run.retries > 0 and not os.isatty(0)

    def update(self, run: Run) -> None:
        if run.pty and run.pid and run.attempt > self._ended:
            self._ended = run.attempt
            # The run may have ended.
            with suppress(TermbusError):
                self._handle.write_eof()

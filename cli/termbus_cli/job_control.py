"""Passing what a shell does to this command on to the runs that it stands in for: Ctrl+C, Ctrl+Z and signals."""

import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from termbus import Handle
from termbus_cli.printing import print_problems
from termbus_cli.signals import exit_on_signals, handle_signals
from termbus_contracts.errors import TermbusError
from termbus_contracts.exit_codes import NO_RESULT, SIGNALLED, exit_status
from termbus_contracts.fields import Signal
from termbus_contracts.runs import Run

BROKEN_PIPE_CODE = SIGNALLED + 13
# A suspended process cannot renew its lease, so it first takes the longest that is allowed.
_SUSPENDED_LEASE_SECONDS = 3600.0
_RESUMED_LEASE_SECONDS = 30.0


class JobControl:
    def __init__(self, handles: Sequence[Handle]) -> None:
        self._handles = handles
        self.interrupted = False

    @contextmanager
    def stop_on_exit(self) -> Iterator[None]:
        """Stop the runs if an error or a signal ends the block. Ctrl+C stops them, and a second one kills them."""
        try:
            with exit_on_signals(), handle_signals([signal.SIGINT], self._on_interrupt):
                yield
        except BaseException as error:
            self._stop("SIGKILL" if isinstance(error, KeyboardInterrupt) else None)
            raise

    @contextmanager
    def suspended(self) -> Iterator[None]:
        self._renew_and_signal("SIGSTOP", _SUSPENDED_LEASE_SECONDS)
        yield
        self._renew_and_signal("SIGCONT", _RESUMED_LEASE_SECONDS)

    def interrupt(self) -> None:
        """What Ctrl+C does. It stops them from another thread, so that what they print meanwhile is still shown."""
        first_signal = "SIGKILL" if self.interrupted else "SIGINT"
        self.interrupted = True
        threading.Thread(target=self._stop, args=(first_signal,), daemon=True).start()

    def report(self, run: Run) -> None:
        """Tell what is unusual about an ended run. That Ctrl+C has stopped it is not."""
        if not (self.interrupted and run.reason == "stop" and not run.warnings):
            print_problems(run)

    def exit_code(self, run: Run, *, output_complete: bool) -> int:
        """Raises KeyboardInterrupt if SIGINT has ended the run, since a shell tells that from an exit with 130."""
        code = exit_status(run)
        if (code == NO_RESULT and self.interrupted) or (run.signal and code == SIGNALLED + signal.SIGINT):
            raise KeyboardInterrupt
        return code or (0 if output_complete and not run.incomplete else NO_RESULT)

    def _on_interrupt(self, _number: int) -> None:
        if self.interrupted:
            raise KeyboardInterrupt
        self.interrupt()

    def _stop(self, first_signal: Signal | None) -> None:
        # Stopping a task's own run stops its steps too, except under the release's services. There this order keeps a
        # step from starting because an earlier one has just ended well.
        for handle in reversed(self._handles):
            with suppress(TermbusError):
                handle.stop(first_signal)

    def _renew_and_signal(self, name: Signal, lease: float) -> None:
        for handle in self._handles:
            with suppress(TermbusError):
                handle.renew_lease(lease)
            with suppress(TermbusError):
                handle.signal(name)

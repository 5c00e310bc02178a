"""Runs in the foreground: this process passes on stdin and signals, shows the output, and exits with the run's code."""

import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from termbus import Client, Handle
from termbus.results import NO_RESULT, SIGNALLED, exit_status
from termbus_cli import console
from termbus_cli.display import Display
from termbus_cli.paused_groups import print_if_paused, print_if_queued
from termbus_cli.printing import print_notice, print_problems
from termbus_cli.signals import exit_on_signals, handle_signals
from termbus_cli.stdin_forwarder import StdinForwarder
from termbus_cli.viewer import DETACH_KEY, Viewer, interactive, key_byte, print_detached
from termbus_contracts.errors import TermbusError
from termbus_contracts.fields import Signal
from termbus_contracts.runs import Run

_BROKEN_PIPE_CODE = SIGNALLED + 13
# A suspended process cannot renew its lease, so it first takes the longest that is allowed.
_SUSPENDED_LEASE_SECONDS = 3600.0
_RESUMED_LEASE_SECONDS = 30.0


def has_stdin() -> bool:
    """Whether stdin is open, and is not the null device."""
    try:
        found, nothing = os.fstat(0), os.stat(os.devnull)
        # On Windows only the mode tells a pipe from NUL, since neither has an inode.
        return os.isatty(0) or found.st_mode != nothing.st_mode or not os.path.samestat(found, nothing)
    except OSError:
        return False


class Foreground:
    """Shows `steps` one after another. The last is the one whose result counts."""

    def __init__(self, client: Client, steps: Sequence[Handle], *, forward_stdin: bool) -> None:
        self._client = client
        self._steps = steps
        self._forward_stdin = forward_stdin
        self._interrupted = False
        self._output_complete = True

    def read(self, source: Callable[[], bytes] = console.read_input) -> int:
        """Be the reader of one run with `backpressure`, and return the exit code. `source` reads stdin."""
        (handle,) = self._steps
        stdin = StdinForwarder(source=source) if self._forward_stdin else None
        with self._stop_runs_on_exit(), ExitStack() as stack:
            stack.enter_context(console.on_suspend(lambda: self._run_suspended(handle)))
            display = stack.enter_context(Display(pty=handle.run.pty))
            self._announce(handle.run)
            if stdin:
                stack.enter_context(stdin.forwarding_to(handle))
            try:
                for chunk in handle.output():
                    display.show(chunk)
            except BrokenPipeError:
                # Closing the client stops the run, with the reason that its reader left.
                self._client.close()
                return _BROKEN_PIPE_CODE
        if stdin and stdin.failure:
            raise stdin.failure
        return self._report_and_get_code()

    def view(self, *, fit: bool = True) -> int:
        """Be a viewer of each run in turn, and return the exit code."""
        stdin = StdinForwarder(key_byte(DETACH_KEY) if interactive() else b"") if self._forward_stdin else None
        try:
            with self._stop_runs_on_exit():
                for handle in self._steps:
                    self._announce(handle.refresh())
                    viewer = Viewer(self._client, handle, self._stdin_for(handle, stdin))
                    run = viewer.watch(attaching=False, fit=fit)
                    self._output_complete &= not viewer.had_gaps
                    if not run.ended:
                        print_detached(run)
                        return NO_RESULT
                    if handle is not self._steps[-1]:
                        print_problems(run)
        except BrokenPipeError:
            return _BROKEN_PIPE_CODE
        return self._report_and_get_code()

    def _stdin_for(self, step: Handle, stdin: StdinForwarder | None) -> StdinForwarder | None:
        """Every step gets a terminal's input. Only the last gets piped input, which an earlier one would use up."""
        if stdin is None or step is self._steps[-1] or os.isatty(0):
            return stdin
        return StdinForwarder(source=lambda: b"")

    def _announce(self, run: Run) -> None:
        if len(self._steps) > 1 and run.status != "skipped":
            print_notice(f"{run.name} (run {run.id})")
            print_if_paused(self._client, run)
        else:
            print_if_queued(self._client, run)

    def _report_and_get_code(self) -> int:
        run = self._steps[-1].run
        if not (self._interrupted and run.reason == "stop" and not run.warnings):
            print_problems(run)
        code = exit_status(run)
        if code == NO_RESULT and self._interrupted:
            return SIGNALLED + signal.SIGINT
        return code or (0 if self._output_complete and not run.incomplete else NO_RESULT)

    @contextmanager
    def _stop_runs_on_exit(self) -> Iterator[None]:
        """Stop the runs if an error or a signal ends the block. Ctrl+C stops them, and a second one kills them."""
        try:
            with exit_on_signals(), handle_signals([signal.SIGINT], self._on_interrupt):
                yield
        except BaseException as error:
            self._stop("SIGKILL" if isinstance(error, KeyboardInterrupt) else None)
            raise

    def _on_interrupt(self, _number: int) -> None:
        if self._interrupted:
            raise KeyboardInterrupt
        self._interrupted = True
        # In another thread, so that what the run prints while it cleans up is still shown.
        threading.Thread(target=self._stop, args=("SIGINT",), daemon=True).start()

    def _stop(self, first_signal: Signal | None) -> None:
        # Last first, so that no step starts because an earlier one has just ended well.
        for handle in reversed(self._steps):
            with suppress(TermbusError):
                handle.stop(first_signal)

    @contextmanager
    def _run_suspended(self, handle: Handle) -> Iterator[None]:
        self._renew_and_signal(handle, "SIGSTOP", _SUSPENDED_LEASE_SECONDS)
        yield
        self._renew_and_signal(handle, "SIGCONT", _RESUMED_LEASE_SECONDS)

    def _renew_and_signal(self, handle: Handle, name: Signal, lease: float) -> None:
        with suppress(TermbusError):
            handle.renew_lease(lease)
        with suppress(TermbusError):
            handle.signal(name)

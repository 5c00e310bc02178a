"""A run in the foreground: this process passes on stdin and signals, shows the output, and exits with its code."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from termbus import Client, Handle
from termbus_cli import console
from termbus_cli.display import Display
from termbus_cli.job_control import BROKEN_PIPE_CODE, JobControl
from termbus_cli.paused_groups import print_if_queued
from termbus_contracts.exit_codes import NO_RESULT


def has_stdin() -> bool:
    """Whether stdin is open, and is not the null device."""
    try:
        found, nothing = os.fstat(0), os.stat(os.devnull)
        # On Windows only the mode tells a pipe from NUL, since neither has an inode.
        return os.isatty(0) or found.st_mode != nothing.st_mode or not os.path.samestat(found, nothing)
    except OSError:
        return False


class Foreground:
    def __init__(self, client: Client, handle: Handle, *, forward_stdin: bool) -> None:
        self._client = client
        self._handle = handle
        self._forward_stdin = forward_stdin
        self._job = JobControl([handle])

    def read(self, source: Callable[[], bytes] = console.read_input) -> int:
        """Be the reader of a run with `backpressure`, and return the exit code. `source` reads stdin."""
        handle = self._handle
        if handle.run.retries:
            # It waits for no reader, so this command is only its viewer.
            with console.on_suspend(self._job.suspended):
                return self.view(fit=False)
        stdin = None
        if self._forward_stdin:
            from termbus_cli.stdin_forwarder import StdinForwarder

            stdin = StdinForwarder(source=source)
        with self._job.stop_on_exit(), ExitStack() as stack:
            stack.enter_context(console.on_suspend(self._job.suspended))
            display = stack.enter_context(Display(pty=handle.run.pty))
            print_if_queued(self._client, handle.run)
            if stdin:
                stack.enter_context(stdin.forwarding_to(handle))
            try:
                for chunk in handle.output():
                    display.show(chunk)
            except BrokenPipeError:
                # Closing the client stops the run, with the reason that its reader left.
                self._client.close()
                return BROKEN_PIPE_CODE
        if stdin and stdin.failure:
            raise stdin.failure
        self._job.report(handle.run)
        return self._job.exit_code(handle.run, output_complete=True)

    def view(self, *, fit: bool = True) -> int:
        """Be a viewer of the run, and return the exit code."""
        from termbus_cli.stdin_forwarder import StdinForwarder, read_or_interrupt
        from termbus_cli.viewer import DETACH_KEY, Viewer, interactive, key_byte, print_detached

        source = partial(read_or_interrupt, self._job.interrupt, lambda: self._handle.run.status == "queued")
        stdin = StdinForwarder(key_byte(DETACH_KEY) if interactive() else b"", source) if self._forward_stdin else None
        viewer = Viewer(self._client, self._handle, stdin)
        try:
            with self._job.stop_on_exit():
                print_if_queued(self._client, self._handle.run)
                run = viewer.watch(attaching=False, fit=fit)
        except BrokenPipeError:
            return BROKEN_PIPE_CODE
        if not run.ended:
            print_detached(run)
            return NO_RESULT
        self._job.report(run)
        return self._job.exit_code(run, output_complete=not viewer.had_gaps)

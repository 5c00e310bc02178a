"""Standing in for a command: its input, its output, its signals and its exit code are this process's."""

import os
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from termbus._library import link as links
from termbus._library.blocking import BlockingPort, finish
from termbus._library.link import Link
from termbus._library.reader import LEASE_SECONDS, Reader
from termbus.results import NO_RESULT, SIGNALLED, exit_status
from termbus_cli import console
from termbus_cli.attaching import DETACH_KEY, Viewer, interactive, key_byte, note_detached
from termbus_cli.keyboard import Keyboard
from termbus_cli.printing import note, report
from termbus_cli.showing import Display
from termbus_cli.signals import handling, unwinding
from termbus_contracts.errors import TermbusError
from termbus_contracts.fields import Signal
from termbus_contracts.runs import Run

_BROKEN_PIPE = SIGNALLED + 13
# The longest lease that there is: a suspended reader cannot renew one.
_SUSPENDED_LEASE_SECONDS = 3600.0


def has_stdin() -> bool:
    """Whether stdin could ever give anything."""
    try:
        found, nothing = os.fstat(0), os.stat(os.devnull)
        # On Windows only the mode tells a pipe from NUL, since neither has an inode.
        return os.isatty(0) or found.st_mode != nothing.st_mode or not os.path.samestat(found, nothing)
    except OSError:
        return False


class Foreground:
    """Shows `steps` one after another. The last is the one whose result counts."""

    def __init__(self, port: BlockingPort, steps: Sequence[Link], *, forward_stdin: bool) -> None:
        self._port = port
        self._steps = steps
        self._forward_stdin = forward_stdin
        self._interrupted = False
        self._whole = True

    def read(self) -> int:
        """Be the reader of one run with `backpressure`, and return the exit code."""
        (link,) = self._steps
        keyboard = Keyboard() if self._forward_stdin else None
        reader = Reader(link)
        with self._answering_for_runs(), ExitStack() as stack:
            stack.enter_context(console.on_suspend(lambda: self._paused(reader)))
            display = stack.enter_context(Display(pty=link.run.pty))
            self._announce(link.run)
            finish(reader.hold())
            if keyboard:
                stack.enter_context(keyboard.typing_into(link))
            try:
                while chunk := finish(reader.next()):
                    display.show(chunk)
            except BrokenPipeError:
                finish(reader.aclose())
                return _BROKEN_PIPE
        finish(reader.aclose())
        if keyboard and keyboard.failure:
            raise keyboard.failure
        return self._conclude()

    def view(self, *, fit: bool = True) -> int:
        """Be a viewer of each run in turn, and return the exit code."""
        keyboard = Keyboard(key_byte(DETACH_KEY) if interactive() else b"") if self._forward_stdin else None
        try:
            with self._answering_for_runs():
                for link in self._steps:
                    self._announce(finish(links.refresh(link)))
                    viewer = Viewer(self._port, link, self._keyboard_for(link, keyboard))
                    run = viewer.watch(joining=False, fit=fit)
                    self._whole &= not viewer.missed
                    if not run.ended:
                        note_detached(run)
                        return NO_RESULT
                    if link is not self._steps[-1]:
                        report(run)
        except BrokenPipeError:
            return _BROKEN_PIPE
        return self._conclude()

    def _keyboard_for(self, step: Link, keyboard: Keyboard | None) -> Keyboard | None:
        """A person answers each step. Piped input is for the last, and an earlier one would swallow it unread."""
        if keyboard is None or step is self._steps[-1] or os.isatty(0):
            return keyboard
        return Keyboard(source=lambda: b"")

    def _announce(self, run: Run) -> None:
        if len(self._steps) > 1 and run.status != "skipped":
            note(f"{run.name} (run {run.id})")
        elif run.status == "queued" and os.isatty(2):
            note(f"run {run.id} is queued")

    def _conclude(self) -> int:
        run = self._steps[-1].run
        if not (self._interrupted and run.reason == "stop" and not run.warnings):
            report(run)
        code = exit_status(run)
        if code == NO_RESULT and self._interrupted:
            return SIGNALLED + signal.SIGINT
        return code or (0 if self._whole and not run.incomplete else NO_RESULT)

    @contextmanager
    def _answering_for_runs(self) -> Iterator[None]:
        """However this command ends, its runs end first."""
        try:
            with unwinding(), handling([signal.SIGINT], self._on_interrupt):
                yield
        except BaseException as error:
            self._stop("SIGKILL" if isinstance(error, KeyboardInterrupt) else None)
            raise

    def _on_interrupt(self, _number: int) -> None:
        if self._interrupted:
            raise KeyboardInterrupt
        self._interrupted = True
        # From the side, so that what the run prints while it cleans up is still shown.
        threading.Thread(target=self._stop, args=("SIGINT",), daemon=True).start()

    def _stop(self, first_signal: Signal | None) -> None:
        # Last first, so that no step starts because an earlier one has just ended well.
        for link in reversed(self._steps):
            with suppress(TermbusError):
                finish(links.stop(Link(self._port, link.run), first_signal))

    @contextmanager
    def _paused(self, reader: Reader) -> Iterator[None]:
        self._pass_on(reader, "SIGSTOP", _SUSPENDED_LEASE_SECONDS)
        yield
        self._pass_on(reader, "SIGCONT", LEASE_SECONDS)

    def _pass_on(self, reader: Reader, name: Signal, lease: float) -> None:
        reader.lease = lease
        finish(reader.renew())
        with suppress(TermbusError):
            finish(links.signal(reader.link, name))

"""This terminal as a viewer of a run: keys go to the run, and its output comes here."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any

from termbus import Client, Gap, Handle, Snapshot
from termbus_cli import console
from termbus_cli.display import STDOUT, Display
from termbus_cli.printing import command_line, print_gap, print_notice, terminal_size
from termbus_cli.screen_guard import RESTORE_TITLE, SAVE_TITLE
from termbus_cli.shown_history import ShownHistory
from termbus_cli.signals import handle_signals
from termbus_cli.stdin_forwarder import StdinForwarder
from termbus_cli.tries import EmptyInput, RetryNotices
from termbus_contracts.config import KIB, MIB
from termbus_contracts.errors import TermbusError
from termbus_contracts.events import Chunk
from termbus_contracts.fields import Request
from termbus_contracts.operations.output import GetSnapshot, Read
from termbus_contracts.operations.process import Release, Resize, SendSignal
from termbus_contracts.runs import Run

DETACH_KEY = "ctrl+]"
# A terminal that falls this far behind skips to a snapshot of the screen, so that Ctrl+C during a flood shows at once.
_MAX_LAG_BYTES = MIB
# How soon the detach key is noticed while the run is quiet.
_DETACH_POLL_SECONDS = 0.1
# How long to retry a request while the user waits for it. It is enough for a service to restart.
_INTERACTIVE_RETRY_SECONDS = 2.0
# On leaving, how long to wait for the run's screen, and how much output may still be shown to catch up with it.
_LEAVE_SECONDS = 2.0
_LEAVE_BYTES = 64 * KIB


def key_byte(name: str) -> bytes:
    """The byte for `ctrl+X`, or nothing for `none`."""
    key = name.upper()
    if key == "NONE":
        return b""
    if len(key) != len("CTRL+X") or key[:-1] not in ("CTRL+", "CTRL-") or key[-1] not in "ABEFGKLNOPRTUVWXY\\]^_":
        raise ValueError(f"{name!r} is not `none` or a free control key, such as ctrl+] or ctrl+b")
    return bytes([ord(key[-1]) - ord("@")])


def interactive() -> bool:
    return os.isatty(0) and os.isatty(STDOUT)


def refuse_own_output(run: Run) -> None:
    if os.environ.get("TERMBUS_RUN_ID") == run.id and not run.ended and os.isatty(STDOUT):
        raise TermbusError("INVALID", f"this is run {run.id}: showing it inside itself would never end")


def print_detached(run: Run, target: str | None = None) -> None:
    """`target` is what the user called the run."""
    console.write_all(STDOUT, b"\n")
    print_notice(f"detached. Come back with `{command_line(['termbus', 'attach', target or run.id])}`")


def _discard_key_releases(stdin: StdinForwarder) -> None:
    """A key can be released before the terminal has stopped reporting that. The shell must not get the report."""
    with suppress(OSError):
        console.write_all(STDOUT, stdin.keyboard.ask_after_releases())
        stdin.wait_for_answers()


class Viewer:
    def __init__(self, client: Client, handle: Handle, stdin: StdinForwarder | None) -> None:
        self._client = client
        self._handle = handle
        self._stdin = stdin
        self._name = os.urandom(8).hex()
        self._pty_on_terminal = handle.run.pty and os.isatty(STDOUT)
        self._resize_lock = threading.Lock()
        self._shown_until = 0
        self.had_gaps = False
        """Whether some output could not be shown."""

    def watch(self, *, attaching: bool, fit: bool = True) -> Run:
        """Show the run until it ends or the detach key is pressed.

        With `attaching`, the run is someone else's: start at its present screen, and do not pass on the end of stdin.
        With `fit`, the run takes this terminal's size.
        """
        run, stdin = self._handle.run, self._stdin
        with ExitStack() as stack:
            if stdin and interactive():
                stack.enter_context(console.raw_mode() if run.pty else console.line_mode(stdin.detach_key))
            if stdin and attaching and not run.pty:
                stack.enter_context(
                    handle_signals([signal.SIGINT], lambda _: self._call_ignoring_errors(SendSignal(run.id, "SIGINT")))
                )
            if self._pty_on_terminal:
                stack.enter_context(self._share_size_and_title(fit=fit))
            display = stack.enter_context(self._display(attaching=attaching))
            if attaching and self._pty_on_terminal and run.started_at:
                self._redraw(display, self._client.call(GetSnapshot(run.id)))
            empty_input = EmptyInput(self._handle) if stdin and not attaching and EmptyInput.is_needed(run) else None
            if stdin and not empty_input:
                stack.enter_context(stdin.forwarding_to(self._handle, viewer=self._name, forward_eof=not attaching))
            self._show_output(display, None if attaching else RetryNotices(), empty_input)
        return self._handle.run

    @contextmanager
    def _display(self, *, attaching: bool) -> Iterator[Display]:
        keys = self._stdin if self._pty_on_terminal and interactive() else None
        # These are undone from the last to the first.
        with ExitStack() as stack:
            if keys:
                stack.callback(_discard_key_releases, keys)
            display = stack.enter_context(Display(pty=self._handle.run.pty, keyboard=keys.keyboard if keys else None))
            if self._pty_on_terminal:
                stack.callback(self._leave_screen, display, attaching=attaching)
            if keys:
                stack.callback(keys.wait_for_answers)
            yield display

    def _show(self, display: Display, chunk: Chunk) -> None:
        display.show(chunk)
        self._shown_until = chunk.offset + len(chunk.data)

    def _redraw(self, display: Display, snapshot: Snapshot) -> None:
        rows = terminal_size()[1]
        display.redraw(ShownHistory(self._handle.run).without_shown(snapshot, rows), rows)
        self._shown_until = snapshot.offset

    def _leave_screen(self, display: Display, *, attaching: bool) -> None:
        """Note how much of the scrollback this terminal has. Erase a live run's screen, which the next attach draws."""
        run = self._handle.run
        if (run.ended and not attaching) or not (found := self._last_screen()):
            return
        snapshot, unshown = found
        # The terminal may have hung up.
        with suppress(OSError):
            for chunk in unshown:
                self._show(display, chunk)
            ShownHistory(run).remember(snapshot)
            # A terminal of another size may still show lines that the run has scrolled away.
            if not run.ended and (snapshot.cols, snapshot.rows) == terminal_size():
                display.erase()

    def _last_screen(self) -> tuple[Snapshot, list[Chunk]] | None:
        """The run's screen and the output that this terminal lacks of it, if they can be had in a moment."""
        run_id = self._handle.run.id
        found: list[tuple[Snapshot, list[Chunk]]] = []

        def fetch() -> None:
            with suppress(TermbusError):
                snapshot = self._client.call(GetSnapshot(run_id), retry=0)
                if not (missing := snapshot.offset - self._shown_until):
                    found.append((snapshot, []))
                elif 0 < missing <= _LEAVE_BYTES:
                    output = self._client.call(Read(run_id, self._shown_until, missing), retry=0)
                    found.append((snapshot, output.chunks))

        # In a thread, since a busy screen keeps a request waiting for many seconds.
        thread = threading.Thread(target=fetch, daemon=True)
        thread.start()
        thread.join(_LEAVE_SECONDS)
        return found[0] if found else None

    def _show_output(self, display: Display, retries: RetryNotices | None, empty_input: EmptyInput | None) -> None:
        stdin = self._stdin
        max_lag = _MAX_LAG_BYTES if self._pty_on_terminal else None
        with closing(self._handle.follow(self._shown_until, max_lag=max_lag, heartbeat=_DETACH_POLL_SECONDS)) as items:
            for item in items:
                display.update_keyboard()
                if isinstance(item, Chunk):
                    self._show(display, item)
                elif isinstance(item, Snapshot):
                    self._redraw(display, item)
                elif isinstance(item, Gap):
                    self.had_gaps = True
                    print_gap(self._handle.run, item)
                else:
                    self._tell(retries.take(item) if retries else [])
                    if item.ended:
                        return
                    if empty_input:
                        empty_input.update(item)
                if stdin and stdin.detached.is_set():
                    return
                if stdin and stdin.failure:
                    raise stdin.failure

    def _tell(self, notices: list[str]) -> None:
        for notice in notices:
            print_notice(notice)
            if self._pty_on_terminal:
                # In raw mode a line feed leaves the cursor in its column.
                console.write_all(STDOUT, b"\r")

    @contextmanager
    def _share_size_and_title(self, *, fit: bool) -> Iterator[None]:
        """The run gets this terminal's size, and this terminal the run's title, for the length of the block."""
        console.write_all(STDOUT, SAVE_TITLE)
        try:
            with ExitStack() as stack:
                if fit:
                    stack.callback(self._call_ignoring_errors, Release(self._handle.run.id, self._name))
                    stack.enter_context(
                        console.on_resize(lambda: threading.Thread(target=self._send_size, daemon=True).start())
                    )
                    self._send_size()
                yield
        finally:
            with suppress(OSError):
                console.write_all(STDOUT, RESTORE_TITLE)

    def _send_size(self) -> None:
        # Measured inside the lock, so that the last size to be sent is the newest.
        with self._resize_lock:
            self._call_ignoring_errors(Resize(self._handle.run.id, *terminal_size(), viewer=self._name), retry=None)

    def _call_ignoring_errors(self, request: Request[Any], retry: float | None = _INTERACTIVE_RETRY_SECONDS) -> None:
        # The run may have just ended, and `follow` reports that, as well as any lasting error.
        with suppress(TermbusError):
            self._client.call(request, retry=retry)

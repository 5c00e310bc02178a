"""Passing this command's stdin on to one run after another."""

import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from termbus import Handle
from termbus_cli import console
from termbus_contracts.errors import TermbusError

# When leaving a run, how long to wait for input that is still being sent to it.
_FLUSH_SECONDS = 1.0
# A pipe gives 64 KiB a read. The reads made during one request are sent together in the next, which saves requests.
_MAX_QUEUED_READS = 16


class StdinForwarder:
    """A read of stdin cannot be cancelled, so one thread reads for the whole command and another sends."""

    def __init__(self, detach_key: bytes = b"", source: Callable[[], bytes] = console.read_input) -> None:
        self._source = source
        self.detach_key = detach_key
        self.detached = threading.Event()
        self.failure: TermbusError | None = None
        """Why some input never reached a run that was still reading."""
        self._queue: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        # Keys are read without limit, so that the detach key works even while the run is not reading.
        self._free_slots = None if detach_key else threading.Semaphore(_MAX_QUEUED_READS)
        self._reader_thread = threading.Thread(target=self._read, daemon=True)
        self._at_eof = False

    @contextmanager
    def forwarding_to(self, handle: Handle, *, viewer: str | None = None, forward_eof: bool = True) -> Iterator[None]:
        """Send stdin to the run for the length of the block, and with `forward_eof` its end too."""
        with self.forwarding(partial(handle.write, viewer=viewer), eof_to=handle if forward_eof else None):
            yield

    @contextmanager
    def forwarding(self, write: Callable[[bytes], object], *, eof_to: Handle | None = None) -> Iterator[None]:
        """Give stdin to `write` for the length of the block."""
        if self._reader_thread.ident is None:
            self._reader_thread.start()
        finished = threading.Event()
        sender = threading.Thread(target=self._send, args=(write, eof_to, finished.is_set), daemon=True)
        sender.start()
        try:
            yield
        finally:
            if self.detached.is_set():
                sender.join(_FLUSH_SECONDS)
            finished.set()
            self._queue.put(None)
        # A sender that is still running would take input that is meant for the next run.
        sender.join(_FLUSH_SECONDS)

    def _read(self) -> None:
        try:
            while (not self._free_slots or self._free_slots.acquire()) and (data := self._source()):
                if self.detach_key and self.detach_key in data:
                    if before := data.partition(self.detach_key)[0]:
                        self._queue.put(before)
                    self.detached.set()
                    break
                self._queue.put(data)
        except OSError as error:
            self.failure = TermbusError("INVALID", f"stdin cannot be read ({error.strerror}): pass --no-stdin")
        self._at_eof = True
        self._queue.put(None)

    def _take(self) -> bytes:
        """Wait for input, and return all that is queued. A None in the queue ends the wait without any."""
        found = [self._queue.get()]
        with suppress(queue.Empty):
            while found[-1]:
                found.append(self._queue.get_nowait())
        pieces = [piece for piece in found if piece]
        if self._free_slots and pieces:
            self._free_slots.release(len(pieces))
        return b"".join(pieces)

    def _send(self, write: Callable[[bytes], object], eof_to: Handle | None, is_finished: Callable[[], bool]) -> None:
        try:
            while not is_finished() and not (self._at_eof and self._queue.empty()):
                if data := self._take():
                    write(data)
            if eof_to and not is_finished() and not self.detached.is_set() and not self.failure:
                eof_to.write_eof()
        except TermbusError as error:
            # CONFLICT means that the run has ended or closed its stdin, and it need not read all of its input.
            if error.code != "CONFLICT":
                self.failure = error
        if self.failure and eof_to:
            # Stop the run. Given end-of-file it would take partial input as complete, and without it would never end.
            with suppress(TermbusError):
                eof_to.stop("SIGINT")

"""Passing this command's stdin on to one run after another."""

import os
import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from termbus import Handle
from termbus_cli import console
from termbus_cli.key_filter import KeyFilter
from termbus_cli.keyboard_guard import KeyboardGuard
from termbus_contracts.errors import TermbusError

# When leaving a run, how long to wait for input that is still being sent to it.
_FLUSH_SECONDS = 1.0
# A pipe gives 64 KiB a read. The reads made during one request are sent together in the next, which saves requests.
_MAX_QUEUED_READS = 16
_CTRL_C = b"\x03"


def read_or_interrupt(interrupt: Callable[[], None], when: Callable[[], bool]) -> bytes:
    """Read stdin. While `when` holds, a typed Ctrl+C is not passed on as a key, and calls `interrupt`."""
    while (data := console.read_input()) and when() and os.isatty(0) and _has_ctrl_c(data):
        interrupt()
    return data


def _has_ctrl_c(keys: bytes) -> bool:
    """In any of the forms that a program can ask the terminal for."""
    finder = KeyFilter(_CTRL_C, KeyboardGuard())
    finder.feed(keys)
    return finder.detached


class StdinForwarder:
    """A read of stdin cannot be cancelled, so one thread reads for the whole command and another sends."""

    def __init__(self, detach_key: bytes = b"", source: Callable[[], bytes] = console.read_input) -> None:
        self._source = source
        self.detach_key = detach_key
        self.detached = threading.Event()
        self.failure: TermbusError | None = None
        """Why some input never reached a run that was still reading."""
        self.keyboard = KeyboardGuard()
        self._keys = KeyFilter(detach_key, self.keyboard)
        # Guards `_keys`, and is notified when the terminal has been asked something, or may have answered.
        self._keys_changed = threading.Condition()
        self._flush_timer: threading.Timer | None = None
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
        self._start_reading()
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

    def wait_for_answers(self) -> None:
        """Read on until the terminal has answered `keyboard`, so that nothing up to there is left for the shell."""
        if seconds := self.keyboard.seconds_to_answer:
            self._start_reading()
            with self._keys_changed:
                self._keys_changed.notify_all()
                self._keys_changed.wait_for(lambda: not self.keyboard.seconds_to_answer, seconds)

    def _start_reading(self) -> None:
        if self._reader_thread.ident is None:
            self._reader_thread.start()

    def _wait_to_read(self) -> None:
        if self.detached.is_set():
            # What is typed from here on is for the shell.
            with self._keys_changed:
                self._keys_changed.wait_for(lambda: self.keyboard.seconds_to_answer)
        elif self._free_slots:
            self._free_slots.acquire()

    def _filter(self, data: bytes) -> None:
        with self._keys_changed:
            if self._flush_timer:
                self._flush_timer.cancel()
            data = self._keys.feed(data)
            if (seconds := self._keys.flush_after) == 0:
                data += self._keys.flush()
            elif seconds:
                self._flush_timer = threading.Timer(seconds, self._flush)
                self._flush_timer.daemon = True
                self._flush_timer.start()
            if data:
                self._queue.put(data)
            elif self._free_slots:
                self._free_slots.release()
            if self._keys.detached:
                self.detached.set()
                self._end_input()
            self._keys_changed.notify_all()

    def _flush(self) -> None:
        with self._keys_changed:
            if data := self._keys.flush():
                self._queue.put(data)

    def _end_input(self) -> None:
        self._at_eof = True
        self._queue.put(None)

    def _read(self) -> None:
        try:
            self._wait_to_read()
            while data := self._source():
                self._filter(data)
                self._wait_to_read()
        except OSError as error:
            self.failure = TermbusError("INVALID", f"stdin cannot be read ({error.strerror}): pass --no-stdin")
        self._flush()
        self._end_input()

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

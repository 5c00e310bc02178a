"""Pressing Enter apart from the text around it, as a person does.

Coding agents take keys that come in one burst for a paste, in which Enter adds a line and does not submit. They go by
the time at which they read each key. So Enter is written only once the program has read all that came before, and a
pause has passed. What follows Enter waits until that has been read too. Nothing changes places, and nothing is dropped.
"""

import asyncio
import re
from collections import deque
from collections.abc import Callable, Iterable

from termbus_workercore.system.interface import Sink

# Enter counts as pasted for 120 ms after a burst in Codex, for 100 ms in Claude Code and for 30 ms in Gemini CLI. The
# rest is for the time that a program takes between reading the text and dealing with it.
_PAUSE_SECONDS = 0.25
_FIRST_POLL_SECONDS, _LAST_POLL_SECONDS = 0.002, 0.1
# Ctrl+C, Ctrl+Z and Ctrl+\ must reach a program that is not reading, so they end every wait before them.
_SIGNAL_KEY = re.compile(rb"[\x03\x1a\x1c]")


class PacedSink:
    """A `Sink` in front of a PTY's. Its `pending` includes what it holds back."""

    def __init__(self, sink: Sink, has_unread: Callable[[], bool]) -> None:
        self.pending = sink.pending
        self.broken = sink.broken
        self.on_progress: Callable[[], None] = lambda: None
        self._sink = sink
        self._has_unread = has_unread
        self._loop = asyncio.get_running_loop()
        # Each step waits until the program has read everything, then pauses for its seconds, and writes its bytes.
        self._steps: deque[tuple[float, bytearray]] = deque()
        self._held = 0
        self._timer: asyncio.TimerHandle | None = None
        sink.on_progress = self._on_progress

    @property
    def holds_input(self) -> bool:
        return self._held > 0

    def write(self, data: bytes) -> None:
        if not self._steps:
            self._sink.write(data)
            return
        self._steps[-1][1].extend(data)
        self._held += len(data)
        if _SIGNAL_KEY.search(data):
            self._sink.write(self._take_all())
        self._on_progress()

    def write_paced(self, data: bytes, enters: Iterable[int]) -> None:
        """`enters` are the positions in `data` of the keys to set apart."""
        start, parts = 0, []
        for position in enters:
            parts += [data[start:position], data[position : position + 1]]
            start = position + 1
        first, *rest = *parts, data[start:]
        # The rest is pending from before the first write, which reports its progress.
        self._held += len(data) - len(first)
        self.write(first)
        self._steps.extend((0 if index % 2 else _PAUSE_SECONDS, bytearray(part)) for index, part in enumerate(rest))
        if self._timer is None:
            self._wait_until_read()

    def close(self) -> None:
        self._take_all()
        self._sink.close()
        self._on_progress()

    def _wait_until_read(self, poll: float = _FIRST_POLL_SECONDS) -> None:
        if not self._steps:
            self._timer = None
        elif self._sink.pending or self._has_unread():
            self._timer = self._loop.call_later(poll, self._wait_until_read, min(2 * poll, _LAST_POLL_SECONDS))
        else:
            self._timer = self._loop.call_later(self._steps[0][0], self._write_step)

    def _write_step(self) -> None:
        data = bytes(self._steps.popleft()[1])
        self._held -= len(data)
        self._sink.write(data)
        self._wait_until_read()

    def _take_all(self) -> bytes:
        if self._timer:
            self._timer.cancel()
        held = b"".join(data for _, data in self._steps)
        self._steps.clear()
        self._held, self._timer = self._held - len(held), None
        return held

    def _on_progress(self) -> None:
        self.pending, self.broken = self._sink.pending + self._held, self._sink.broken
        self.on_progress()

"""Joining reads of output into events. A small read goes out at once, and a flood goes out in batches."""

import asyncio
from collections.abc import Callable

from termbus_contracts.config import KIB

# A PTY gives a few KB at a time, and every event costs three processes a wake-up. So gather this much, or this long.
_BATCH_BYTES = 224 * KIB
_BATCH_SECONDS = 0.004
_SMALL_BYTES = 2 * KIB
# A shell answers one key with a few writes: the echo, a line end, a prompt. None of those is held back.
_UNBATCHED_AFTER_INPUT = 4


class Batcher:
    def __init__(self, deliver: Callable[[str, bytes], None], most: int) -> None:
        self.pending = 0
        self._full_bytes = min(most, _BATCH_BYTES)
        self._deliver = deliver
        self._loop = asyncio.get_running_loop()
        self._stream = ""
        self._parts: list[bytes] = []
        self._timer: asyncio.TimerHandle | None = None
        self._delivered_at = 0.0
        self._unbatched_left = 0

    def expect_echo(self) -> None:
        """Do not hold back the next few reads."""
        self._unbatched_left = _UNBATCHED_AFTER_INPUT

    def add(self, stream: str, data: bytes) -> None:
        earlier = self._take() if stream != self._stream else None
        self._stream = stream
        self._parts.append(data)
        self.pending += len(data)
        if earlier:
            self._deliver(*earlier)
        if self.pending >= self._full_bytes or (self.pending <= _SMALL_BYTES and self._should_skip_batching()):
            self.flush()
        elif self._timer is None:
            self._timer = self._loop.call_later(_BATCH_SECONDS, self.flush)

    def flush(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if batch := self._take():
            self._delivered_at = self._loop.time()
            self._deliver(*batch)

    def _take(self) -> tuple[str, bytes] | None:
        parts, self._parts, self.pending = self._parts, [], 0
        return (self._stream, b"".join(parts)) if parts else None

    def _should_skip_batching(self) -> bool:
        if self._unbatched_left:
            self._unbatched_left -= 1
            return True
        return self._timer is None and self._loop.time() - self._delivered_at > _BATCH_SECONDS

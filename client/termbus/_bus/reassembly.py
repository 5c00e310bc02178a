"""The follower's logic, with no I/O: one run's output in order, from events that may be dropped and a log that may not.

- Each offset is handed out once and in order, in a Chunk or, if neither an event nor the log still has it, in a Gap.
- A Run is handed out after the output that came before it, so the ended Run is the last item.
- Memory is bounded: events that a slow reader has no room for are dropped, and read from the log later.
"""

from collections import deque

from msgspec import Struct, structs

from termbus_contracts.config import MIB
from termbus_contracts.events import Chunk
from termbus_contracts.operations.output import MAX_READ, Output, Read
from termbus_contracts.runs import Run

# A run with `backpressure` is at most this far ahead, so its reader never needs the log.
_MAX_EVENT_BYTES = 8 * MIB
# What a chunk costs besides its data, so that a flood of single bytes is bounded too.
_CHUNK_OVERHEAD = 128
_MAX_CHANGES = 64

# A new subscription misses what is published in its first moments, so the first checks come soon.
_FIRST_CHECK_SECONDS = 0.02
# Once events arrive, checking only guards against a dropped tail, which is rare.
_QUIET_CHECK_SECONDS = 2.0
_LAST_CHECK_SECONDS = 5.0


class Gap(Struct, frozen=True):
    """Output from `offset` up to `end` is gone."""

    offset: int
    end: int


Item = Chunk | Gap | Run


class Reassembly:
    def __init__(self, run: Run, offset: int = 0) -> None:
        self.run = run
        """The newest known state of the run."""
        self.offset = offset
        self.end = run.end_offset
        """How far the output is known to reach."""
        self.finished = False
        self.check_after = 0.0
        """Seconds of silence after which to ask for the log's end and the Run."""
        self.times = False
        """Whether each chunk must have its `time`. Events have none, so they then only tell how far to read the log."""
        self._from_events: deque[Chunk] = deque()
        self._event_bytes = 0
        self._from_log: deque[Chunk] = deque()
        self._gone_until = 0
        self._changes: deque[Run] = deque([run] if run.ended else [], _MAX_CHANGES)

    def add_event(self, chunk: Chunk) -> None:
        self.end = max(self.end, chunk.end)
        self.check_after = _QUIET_CHECK_SECONDS
        if chunk.data and not self.times and self._event_bytes < _MAX_EVENT_BYTES:
            self._from_events.append(chunk)
            self._event_bytes += len(chunk.data) + _CHUNK_OVERHEAD

    def add_read(self, output: Output) -> None:
        """Take the result of the request from `repair`."""
        self.end = max(self.end, output.end)
        self._gone_until = output.offset
        self._from_log = deque(output.chunks)

    def update(self, run: Run) -> None:
        # A removed run's id can be used again, so `created_at` tells whether this is still the same run.
        if run.revision > self.run.revision and run.created_at == self.run.created_at and not self.run.ended:
            self.run = run
            self.end = max(self.end, run.end_offset)
            self._changes.append(run)

    def checked(self) -> None:
        """The follower has asked for the Run and the log's end. Each check doubles the wait for the next."""
        self.check_after = min(max(self.check_after * 2, _FIRST_CHECK_SECONDS), _LAST_CHECK_SECONDS)

    def mark_stale(self) -> None:
        """The connection broke, so anything may have been missed."""
        self.check_after = 0.0

    def skip_to(self, offset: int) -> None:
        self.offset = max(self.offset, offset)

    @property
    def behind(self) -> bool:
        """Whether, when `take` has nothing, there is output to be had from the log."""
        return self.offset < self.end

    def repair(self) -> Read:
        missing = self._from_events[0].offset - self.offset if self._from_events else MAX_READ
        return Read(self.run.id, self.offset, min(missing, MAX_READ) if missing > 0 else MAX_READ, self.times)

    def take(self) -> Item | None:
        """The next item, or None if there is none until more is added."""
        if self._changes and self.offset >= (self.end if self._changes[0].ended else self._changes[0].end_offset):
            self.finished = self._changes[0].ended
            return self._changes.popleft()
        while self._from_events and self._from_events[0].end <= self.offset:
            self._event_bytes -= len(self._from_events.popleft().data) + _CHUNK_OVERHEAD
        while self._from_log and self._from_log[0].end <= self.offset:
            self._from_log.popleft()
        start = self.offset
        for chunks in (self._from_log, self._from_events):
            if chunks and (chunk := chunks[0]).offset <= start:
                self.offset = chunk.end
                if chunk.offset == start:
                    return chunk
                return structs.replace(chunk, offset=start, data=chunk.data[start - chunk.offset :], plain=False)
        if start < self._gone_until:
            self.offset = min(self._gone_until, self._from_events[0].offset) if self._from_events else self._gone_until
            return Gap(start, self.offset)
        return None

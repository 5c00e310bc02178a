"""A run's log: its output at offsets, and its resizes. A viewer that has missed events reads them from here.

The log is a series of segments, each named for its first offset, so trimming is deleting the oldest file. A write that
fails leaves a gap and nothing worse: the offset goes on, and a read across the gap says `truncated`. A log can be
given `spare_bytes` of memory, in which the latest entries that the disk has refused wait, and can still be read.
"""

import logging
import os
import time
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from msgspec import structs

from termbus_contracts.config import MIB
from termbus_contracts.events import Chunk
from termbus_contracts.operations.output import MAX_READ, Output
from termbus_runtime.files import private_folder, quarantine
from termbus_workercore.storage.segment import RESIZE, SIZE, DamagedError, LogEntry, Segment

_MAX_SEGMENT_BYTES = 8 * MIB
# These bound how long opening a segment, or one read, holds the loop when output came a few bytes at a time.
_MAX_SEGMENT_ENTRIES = 16_384
_MAX_READ_ENTRIES = 8192
# What an entry takes in memory, besides its data.
_ENTRY_BYTES = 200

log = logging.getLogger(__name__)


class OutputLog:
    def __init__(
        self,
        folder: Path,
        keep: int,
        end: int = 0,
        on_damage: Callable[[str], None] = log.warning,
        *,
        owner: bool = True,
    ) -> None:
        """Open what is in `folder`. The last `keep` bytes outlast trimming; the output is known to reach `end`.

        A process that is not the `owner` only reads, and may do so while the owner appends and trims.
        """
        self._owner = owner
        self.folder = folder
        self.keep = keep
        self.spare_bytes = 0
        self._unwritten: deque[LogEntry] = deque()
        self._unwritten_bytes = 0
        self._on_damage = on_damage
        self._segment_bytes = min(keep // 2, _MAX_SEGMENT_BYTES)
        self._segments: list[Segment] = []
        with suppress(FileNotFoundError), os.scandir(folder) as files:
            for file in sorted((file for file in files if file.name.endswith(".log")), key=lambda file: file.name):
                with suppress(FileNotFoundError):
                    self._segments.append(Segment(Path(file.path), file.stat().st_size))
        while self._segments and not self._is_readable(last := self._segments[-1]):
            end = max(end, last.end)
        self.end = max(end, self._segments[-1].end) if self._segments else end

    @property
    def disk_bytes(self) -> int:
        return sum(segment.size for segment in self._segments)

    def append(self, stream: str, data: bytes) -> None:
        """Add output. The offset advances even if this raises OSError."""
        entry = LogEntry(stream, self.end, time.time(), data)
        self.end = entry.end
        self._write(entry)

    def resize(self, cols: int, rows: int) -> None:
        self._write(LogEntry(RESIZE, self.end, time.time(), SIZE.pack(cols, rows)))

    def entries(self, since: int) -> Iterator[LogEntry]:
        """The output from `since` on, and the resizes at or after it. Do not keep the iterator across a trim."""
        for entry in chain(self._entries_on_disk(since), tuple(self._unwritten)):
            if entry.offset >= since:
                yield entry
            elif entry.end > since:
                yield structs.replace(entry, offset=since, data=entry.data[since - entry.offset :])

    def read(self, offset: int, limit: int = MAX_READ, *, times: bool = False) -> Output:
        """Unbroken output from the first offset at or after `offset` that the log still has."""
        if offset >= self.end or not limit:
            return Output(min(offset, self.end), min(offset, self.end), self.end, False, [])
        room, following = min(limit, MAX_READ), None
        runs: list[tuple[LogEntry, list[bytes]]] = []
        for count, entry in enumerate(entry for entry in self.entries(offset) if entry.kind != RESIZE):
            if following not in (None, entry.offset):
                break
            if times or not runs or runs[-1][0].kind != entry.kind:
                runs.append((entry, []))
            runs[-1][1].append(data := entry.data[:room])
            room -= len(data)
            following = entry.offset + len(data)
            if not room or count >= _MAX_READ_ENTRIES:
                break
        chunks = [
            Chunk(first.offset, first.kind, b"".join(parts), time=first.time if times else None)
            for first, parts in runs
        ]
        start = chunks[0].offset if chunks else self.end
        return Output(start, following or self.end, self.end, start > offset, chunks)

    def offset_at(self, moment: float) -> int:
        """Where the output from before `moment` ends, or 0 if the log has none.

        This bisects, so for a time that the clock has shown twice it gives either place.
        """

        def indexed(segment: Segment) -> int | None:
            return segment.indexed_before(moment) if self._is_readable(segment) else None

        segments = list(self._segments)
        count = bisect_left(segments, True, key=lambda segment: indexed(segment) is None)
        offset = (indexed(segments[count - 1]) or 0) if count else 0
        for entry in self.entries(offset):
            if entry.time >= moment:
                break
            offset = entry.end
        return offset

    def trimmable_until(self, keep: int) -> int:
        """The offset at which the log would start, if all but its last `keep` bytes could go. 0 if none would."""
        return max((segment.start for segment in self._segments[1:] if segment.start <= self.end - keep), default=0)

    def trim(self, until: int) -> None:
        """Delete the segments that lie wholly before `until`, but never the last."""
        while len(self._segments) > 1 and self._segments[1].start <= until:
            with suppress(OSError):
                self._segments.pop(0).path.unlink()

    def close(self) -> None:
        if self._segments:
            self._segments[-1].close()

    def _entries_on_disk(self, since: int) -> Iterator[LogEntry]:
        first = max(bisect_left(self._segments, since, key=lambda segment: segment.start) - 1, 0)
        for segment in self._segments[first:]:
            if self._is_readable(segment):
                try:
                    yield from segment.entries(since)
                except (DamagedError, FileNotFoundError):
                    self._quarantine(segment)

    def _write(self, entry: LogEntry) -> None:
        try:
            while self._unwritten:
                self._write_to_disk(self._unwritten[0])
                self._forget_oldest_unwritten()
            self._write_to_disk(entry)
        except OSError:
            self._unwritten.append(entry)
            self._unwritten_bytes += len(entry.data) + _ENTRY_BYTES
            while self._unwritten_bytes > self.spare_bytes:
                self._forget_oldest_unwritten()
            raise

    def _forget_oldest_unwritten(self) -> None:
        self._unwritten_bytes -= len(self._unwritten.popleft().data) + _ENTRY_BYTES

    def _write_to_disk(self, entry: LogEntry) -> None:
        last = self._segments[-1] if self._segments else None
        full = last and (last.size >= self._segment_bytes or last.entry_count >= _MAX_SEGMENT_ENTRIES)
        if last is None or (full and entry.offset > last.start):
            self.close()
            last = Segment(private_folder(self.folder) / f"{entry.offset:020d}.log")
            self._segments.append(last)
        last.append(entry)

    def _is_readable(self, segment: Segment) -> bool:
        try:
            segment.scan()
        except (DamagedError, FileNotFoundError):
            self._quarantine(segment)
            return False
        return True

    def _quarantine(self, segment: Segment) -> None:
        segment.close()
        self._segments.remove(segment)
        with suppress(OSError):
            if self._owner:
                self._on_damage(f"a damaged log was set aside as {quarantine(segment.path)}")
            elif segment.path.exists():
                self._on_damage(f"{segment.path} is damaged")

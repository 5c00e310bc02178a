"""One file of a run's log, and the log's format.

A segment is `MAGIC`, then entries. An entry is a header (kind, length, offset, time, and a checksum of those) and its
data. Output entries advance the offset; a resize does not. An offset that jumps ahead marks a gap. A crash can only cut
the last entry short, so a short entry is ignored and a bad header is damage.
"""

import os
import struct
import sys
import zlib
from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from msgspec import Struct

from termbus_contracts.errors import TermbusError
from termbus_runtime.files import open_private

_FAMILY = b"termbus log "
MAGIC = _FAMILY + b"1\n"
RESIZE = "resize"
SIZE = struct.Struct("<HH")

_KINDS = ("pty", "stdout", "stderr", RESIZE)
_FIELDS = struct.Struct("<BIQd")
_HEADER = struct.Struct(_FIELDS.format + "I")
# One place in the index for this much file: a read walks no further than that to find its offset.
_INDEX_STEP = 32 << 10


class LogEntry(Struct, frozen=True, gc=False):
    kind: str
    offset: int
    time: float
    data: bytes

    @property
    def end(self) -> int:
        return self.offset if self.kind == RESIZE else self.offset + len(self.data)


class DamagedError(Exception):
    """A segment holds something that no writer, and no crash of one, leaves behind."""


class Segment:
    def __init__(self, path: Path, size: int = 0) -> None:
        self.path = path
        self.start = int(path.stem)
        self.end = self.start
        self.size = size
        self.entry_count = 0
        self._scanned = size == 0
        self._index: list[tuple[int, int, float]] = []
        """The offset, the position in the file and the time of some of the entries."""
        self._writer: int | None = None

    def append(self, entry: LogEntry) -> None:
        """Write the entry whole, or raise OSError and leave the file as it was."""
        if self._writer is None:
            self._writer = open_private(self.path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
            cut_back(self._writer, self.size)
        fields = _FIELDS.pack(_KINDS.index(entry.kind), len(entry.data), entry.offset, entry.time)
        lead = b"" if self.size else MAGIC
        header = lead + fields + zlib.crc32(fields).to_bytes(4, "little")
        try:
            _write_all(self._writer, header, entry.data)
        except OSError:
            self.close()
            raise
        self._note(entry.offset, entry.end, self.size + len(lead), entry.time)
        self.size += len(header) + len(entry.data)

    def scan(self) -> None:
        """Learn where the entries of an existing file are, and where its last whole one ends."""
        if self._scanned:
            return
        self._scanned = True
        length, self.size = self.size, 0
        with self.path.open("rb") as file:
            magic = file.read(len(MAGIC))
            if magic != MAGIC:
                self._reject(magic, length)
                return
            position = len(MAGIC)
            while (header := _read_header(file)) and (after := position + _HEADER.size + header[1]) <= length:
                kind, count, offset, time = header
                self._note(offset, offset if kind == RESIZE else offset + count, position, time)
                position = self.size = file.seek(after)

    def entries(self, since: int) -> Iterator[LogEntry]:
        """The entries that end at `since` or later."""
        if not self._index:
            return
        position = self._index[max(bisect_left(self._index, (since,)) - 1, 0)][1]
        with self.path.open("rb") as file:
            file.seek(position)
            while position < self.size and (header := _read_header(file)):
                kind, count, offset, time = header
                position += _HEADER.size + count
                if (offset if kind == RESIZE else offset + count) < since:
                    file.seek(position)
                else:
                    yield LogEntry(kind, offset, time, file.read(count))

    def indexed_before(self, time: float) -> int | None:
        """The offset of one of the last entries from before `time`, or None if there is no such entry."""
        count = bisect_left(self._index, time, key=lambda place: place[2])
        return self._index[count - 1][0] if count else None

    def close(self) -> None:
        if self._writer is not None:
            os.close(self._writer)
            self._writer = None

    def _note(self, offset: int, end: int, position: int, time: float) -> None:
        if not self._index or position - self._index[-1][1] >= _INDEX_STEP:
            self._index.append((offset, position, time))
        self.end = end
        self.entry_count += 1

    def _reject(self, magic: bytes, length: int) -> None:
        if magic.startswith(_FAMILY) and magic[len(_FAMILY) :][:1] in tuple(b"%d" % n for n in range(2, 10)):
            self._scanned, self.size = False, length
            raise TermbusError("CONFLICT", f"{self.path} was written by a newer termbus: upgrade to read it")
        if not MAGIC.startswith(magic):
            raise DamagedError


def cut_back(descriptor: int, size: int) -> None:
    """Drop what a crash or a failed write has left past `size`."""
    # Once a file has been truncated to nothing, ext4 writes it out as soon as it is closed.
    if os.fstat(descriptor).st_size != size:
        os.ftruncate(descriptor, size)


def _write_all(descriptor: int, header: bytes, data: bytes) -> None:
    """In one call if possible, and without copying the data to join the two."""
    written = 0
    if sys.platform != "win32":
        written = os.writev(descriptor, (header, data))
    while written < len(header) + len(data):
        written += os.write(descriptor, (header + data)[written:])


def _read_header(file: BinaryIO) -> tuple[str, int, int, float] | None:
    raw = file.read(_HEADER.size)
    if len(raw) < _HEADER.size:
        return None
    kind, count, offset, time, checksum = _HEADER.unpack(raw)
    if checksum != zlib.crc32(raw[: _FIELDS.size]) or kind >= len(_KINDS):
        raise DamagedError
    return _KINDS[kind], count, offset, time

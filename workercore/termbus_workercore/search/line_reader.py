"""A log as blocks of whole lines, each of one stream, in the order in which the lines were finished."""

from collections.abc import Iterator
from dataclasses import dataclass

from termbus_contracts.config import MIB
from termbus_contracts.log_search import SearchPosition
from termbus_workercore.storage.output_log import OutputLog
from termbus_workercore.storage.segment import RESIZE, LogEntry

# A line that stretches over more of the log is broken. That bounds memory, and what the next request has to read again.
MAX_LINE_SPAN = MIB


@dataclass(slots=True)
class Block:
    stream: str
    start: int
    end: int
    time: float
    data: bytearray
    """Another stream's output may lie within its first line. The lines after that are unbroken in the log."""

    def offset_of(self, index: int) -> int:
        """The offset of the line that starts at this index of `data`."""
        return self.end - (len(self.data) - index) if index else self.start


class LineReader:
    def __init__(self, log: OutputLog, position: SearchPosition) -> None:
        self._log = log
        self._offset = position.offset
        self._end = position.end
        self._unfinished: dict[str, Block] = {}
        for stream, (start, end) in position.unfinished.items():
            for entry in self._entries(max(start, end - MAX_LINE_SPAN), end):
                if entry.kind == stream:
                    self._add(entry, 0, len(entry.data))

    def position(self, matched: int) -> SearchPosition:
        """Where to go on after the latest block."""
        unfinished = {stream: (line.start, line.end) for stream, line in self._unfinished.items()}
        return SearchPosition(self._offset, self._end, matched, unfinished)

    def put_back(self, block: Block, index: int) -> None:
        """Make `position` that of the line at this index of the latest block, which is not its first."""
        if index < len(block.data):
            self._offset = block.offset_of(index)
            self._unfinished.pop(block.stream, None)

    def blocks(self) -> Iterator[Block]:
        for entry in self._entries(self._offset, self._end):
            if entry.offset > self._offset:
                # What comes before a gap and what comes after it are not one line.
                yield from self._flush()
            self._offset = entry.end
            if cut := entry.data.rfind(b"\n") + 1:
                self._add(entry, 0, cut)
                block = self._unfinished.pop(entry.kind)
                if cut < len(entry.data):
                    self._add(entry, cut, len(entry.data))
                yield block
            elif entry.end - self._add(entry, 0, len(entry.data)).start > MAX_LINE_SPAN:
                yield self._unfinished.pop(entry.kind)
        yield from self._flush()

    def _flush(self) -> Iterator[Block]:
        for line in sorted(self._unfinished.values(), key=lambda line: line.end):
            yield self._unfinished.pop(line.stream)

    def _add(self, entry: LogEntry, start: int, end: int) -> Block:
        if (block := self._unfinished.get(entry.kind)) is None:
            block = self._unfinished[entry.kind] = Block(entry.kind, entry.offset + start, 0, 0, bytearray())
        block.data += memoryview(entry.data)[start:end]
        block.end, block.time = entry.offset + end, entry.time
        return block

    def _entries(self, start: int, end: int) -> Iterator[LogEntry]:
        for entry in self._log.entries(start):
            if entry.offset >= end:
                return
            if entry.kind != RESIZE:
                yield entry

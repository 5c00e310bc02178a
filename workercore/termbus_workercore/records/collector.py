"""A live run's records: parsed from its records descriptor or its output, then stored and published."""

from collections.abc import Callable

from msgspec import Struct

from termbus_contracts.config import KIB, Limits
from termbus_contracts.events import Chunk
from termbus_contracts.fields import Record
from termbus_workercore.records.parser import ParserState, RecordParser
from termbus_workercore.run.reporter import Reporter
from termbus_workercore.storage.record_store import RecordStore
from termbus_workercore.system.interface import RECORDS

# A Run is copied into every listing, so it does not hold a record that is larger than this.
_MAX_IN_RUN_BYTES = 4 * KIB
# The last quarter of a run's budget is reserved for these, so that a flood of progress cannot crowd out the result.
_RESERVED_TYPES = ("result", "prompt")
# Output without records moves the saved position only this often. It is what the next worker has to search again.
_MAX_REPLAY_BYTES = 256 * KIB


class RecordsPosition(Struct, frozen=True, omit_defaults=True):
    """How far the collector has come. The next worker drops any later records, and parses on from here."""

    count: int | None = 0
    """The records in the store. None if the previous worker kept no position: then all that is there counts."""
    taken: int = 0
    """The bytes taken from the records descriptor."""
    searched: int = 0
    """The offset up to which the output has been searched."""
    parsers: dict[str, ParserState] = {}


class RecordCollector:
    def __init__(self, limits: Limits, reporter: Reporter, store: RecordStore, position: RecordsPosition) -> None:
        self.on_record: Callable[[Record], None] = lambda record: None
        self.on_prompt: Callable[[str], None] = lambda message: None
        self.on_store_error: Callable[[OSError], None] = lambda error: None
        self.on_progress: Callable[[RecordsPosition], None] = lambda position: None
        """Called after records are stored and before they are published, so that none is published twice."""
        self.taken = position.taken
        self._searched = self._saved_searched = position.searched
        self._limits = limits
        self._reporter = reporter
        self._store = store
        self._parsers = {stream: self._make_parser(stream, state) for stream, state in position.parsers.items()}
        if position.count is not None:
            store.truncate(position.count)
        reporter.change(record_count=len(store))

    def feed(self, data: bytes) -> None:
        """Take bytes from the records descriptor."""
        self.taken += len(data)
        self._add(self._parse(RECORDS, data))

    def search(self, chunk: Chunk) -> None:
        """Take output, for a run with `records_from_output`."""
        self._searched = chunk.offset + len(chunk.data)
        found = self._parse(chunk.stream, chunk.data)
        if found or self._searched - self._saved_searched > _MAX_REPLAY_BYTES:
            self._add(found)

    def finish(self) -> None:
        """A last line counts even without its line feed."""
        self._add([found for stream in self._parsers for found in self._parse(stream, b"\n")])

    def _make_parser(self, stream: str, state: ParserState | None = None) -> RecordParser:
        return RecordParser(self._limits.record_bytes, self._reporter.warn if stream == RECORDS else None, state)

    def _parse(self, stream: str, data: bytes) -> list[tuple[bytes, Record]]:
        if stream not in self._parsers:
            self._parsers[stream] = self._make_parser(stream)
        return list(self._parsers[stream].feed(data))

    def _add(self, found: list[tuple[bytes, Record]]) -> None:
        used, budget = self._store.disk_bytes, self._limits.run_records_bytes
        kept = []
        for line, record in found:
            if used + len(line) < (budget if record["type"] in _RESERVED_TYPES else budget * 3 // 4):
                used += len(line) + 1
                kept.append((line, record))
            else:
                self._reporter.warn(f"records past limits.run_records_bytes ({budget}) were dropped")
            self._update_state(record, len(line))
        try:
            self._store.extend([line for line, _ in kept])
        except OSError as error:
            self.on_store_error(error)
        self._reporter.change(record_count=len(self._store))
        parsers = {stream: parser.state for stream, parser in self._parsers.items()}
        self.on_progress(RecordsPosition(len(self._store), self.taken, self._searched, parsers))
        self._saved_searched = self._searched
        for _, record in kept:
            self.on_record(record)

    def _update_state(self, record: Record, size: int) -> None:
        if record["type"] == "prompt":
            self.on_prompt(record.get("message") or "")
        elif record["type"] in ("progress", "result"):
            self._reporter.change(**{record["type"]: record if size <= _MAX_IN_RUN_BYTES else None})

"""Answering one `search_logs` request from the files on disk: as many lines as fit in a reply, or in a moment."""

import time
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

from msgspec import structs

from termbus_contracts.config import KIB, MIB
from termbus_contracts.errors import TermbusError
from termbus_contracts.log_search import SearchedRun, SearchLogs, SearchPosition, SearchResult
from termbus_contracts.operations.output import MatchedLine
from termbus_workercore.search.line_pattern import Hit, LinePattern
from termbus_workercore.search.line_reader import Block, LineReader
from termbus_workercore.storage.output_log import OutputLog

# Results show this soon, and a client that has left costs no more than this.
_SECONDS = 0.25
_MAX_MATCHES = 1000
_MAX_CHARACTERS = MIB
_MAX_LINE_CHARACTERS = 64 * KIB
# The first output since a time may finish a line that was begun before, so the search starts this much earlier.
_LEAD_BYTES = 64 * KIB


class LogSearch:
    def __init__(self, request: SearchLogs, folder: Path, pattern_seconds: float) -> None:
        """`folder` has a folder for each run."""
        self._runs = request.runs
        self._query = query = request.query
        self._folder = folder
        self._pattern_seconds = pattern_seconds
        self._pattern = LinePattern(
            query.pattern, fixed=query.fixed, ignore_case=query.ignore_case, seconds=pattern_seconds
        )
        self._result = SearchResult([], [])
        self._characters = 0
        self._deadline = time.monotonic() + _SECONDS

    def run(self) -> SearchResult:
        for index, run in enumerate(self._runs):
            if index and (self._is_full() or time.monotonic() > self._deadline):
                return structs.replace(self._result, stopped_at=run)
            try:
                if position := self._search(run):
                    return structs.replace(self._result, stopped_at=structs.replace(run, position=position))
            except (TimeoutError, MemoryError) as error:
                raise self._cut_off(run, error) from None
            except (OSError, TermbusError):
                self._result.damaged.append(run.id)
        return self._result

    def _search(self, run: SearchedRun) -> SearchPosition | None:
        """Where to go on, or None if the run is finished."""
        log = OutputLog(self._folder / run.uid, 0, on_damage=lambda _: self._result.damaged.append(run.id), owner=False)
        since = self._query.since_time
        position = run.position or SearchPosition(
            0 if since is None else max(log.offset_at(since) - _LEAD_BYTES, 0), log.end
        )
        reader, matched = LineReader(log, position), position.matched
        for block in reader.blocks():
            if since is None or block.time >= since:
                for hit, start, end in self._hits(block):
                    self._add(run, block, hit, start)
                    if (matched := matched + 1) == self._query.max_per_run:
                        return None
                    if self._is_full():
                        reader.put_back(block, end)
                        return reader.position(matched)
            if time.monotonic() > self._deadline:
                return reader.position(matched)
        return None

    def _hits(self, block: Block) -> Iterator[tuple[Hit, int, int]]:
        """Each with the indexes in the block at which its line and the next one start."""
        data, starts = bytes(block.data), None
        for hit in self._pattern.find(data):
            starts = starts or [0, *accumulate(map(len, data.split(b"\n")))]
            yield hit, starts[hit.line] + hit.line, starts[hit.line + 1] + hit.line + 1

    def _add(self, run: SearchedRun, block: Block, hit: Hit, index: int) -> None:
        first = max(min(hit.column - _MAX_LINE_CHARACTERS // 2, len(hit.text) - _MAX_LINE_CHARACTERS), 0)
        text = hit.text[first : first + _MAX_LINE_CHARACTERS].encode(errors="surrogateescape").decode(errors="replace")
        truncated = len(hit.text) > _MAX_LINE_CHARACTERS
        self._characters += len(text)
        self._result.matches.append(
            MatchedLine(run.id, run.name, block.stream, block.offset_of(index), block.time, text, truncated)
        )

    def _is_full(self) -> bool:
        return len(self._result.matches) >= _MAX_MATCHES or self._characters >= _MAX_CHARACTERS

    def _cut_off(self, run: SearchedRun, error: Exception) -> TermbusError:
        where = f"on a piece of the output of run {run.id}, and was cut off: make it simpler"
        if isinstance(error, MemoryError):
            return TermbusError("TOO_LARGE", f"the pattern took too much memory {where}")
        limit = f"limits.pattern_seconds ({self._pattern_seconds:g} s)"
        return TermbusError("TIMEOUT", f"the pattern took more than {limit} {where}")

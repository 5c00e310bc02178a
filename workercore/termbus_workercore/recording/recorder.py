"""Writes a run's recording, by following its log.

Following the log keeps the work off the path of live output, lets a successor go on from a saved place, and means that
under a flood the recorder can skip what its share of the budget would drop anyway.

A small run's recording is left empty, which takes no block on the disk, and is made from its log when it is asked for.
"""

import asyncio
import codecs
import os
from collections.abc import Callable
from contextlib import suppress

import msgspec
from msgspec import Struct

from termbus_contracts.config import KIB
from termbus_contracts.launch import RunSummary
from termbus_runtime.files import open_private
from termbus_workercore.recording.asciicast import header, part_path, parts
from termbus_workercore.storage.output_log import OutputLog
from termbus_workercore.storage.segment import RESIZE, SIZE, LogEntry, cut_back

# A step is about a millisecond's work.
_STEP_BYTES = 256 * KIB
_MIN_ENTRY_COST = 512
# No log is trimmed at this size.
_SMALL_LOG_BYTES = 2 * KIB
_PARTS_PER_SHARE = 8


class RecorderPosition(Struct):
    """How far the recording has come, with all that a later worker needs in order to go on from there."""

    cols: int
    rows: int
    offset: int = 0
    time: float = 0.0
    part: int = 0
    part_bytes: int = 0
    undecoded: dict[str, bytes] = {}
    """For each stream, the start of a character whose end has not come yet."""


class Recorder:
    def __init__(
        self, log: OutputLog, summary: Callable[[], RunSummary], share: int, at: RecorderPosition | None
    ) -> None:
        """`summary` gives the run as it is now. `share` is the most disk space that its recording may take."""
        self.on_progress: Callable[[RecorderPosition], None] = lambda at: None
        self.on_error: Callable[[OSError], None] = lambda error: None
        self.at = at or RecorderPosition(*summary().size)
        self._log = log
        self._summary = summary
        self._share = share
        # A byte can become six in JSON, and a step must stay small beside a part.
        self._step_bytes = min(_STEP_BYTES, share // _PARTS_PER_SHARE // 8)
        self._sizes: dict[int, int] = {}
        if at:
            self._sizes = {int(path.stem): path.stat().st_size for path in parts(log.folder)}

    @property
    def disk_bytes(self) -> int:
        return sum(self._sizes.values())

    @property
    def needs_log_from(self) -> int:
        return max(self.at.offset, self._log.end - self._share)

    async def catch_up(self) -> None:
        """Bring the recording up to where the log is now."""
        until, before = self._log.end, self.at
        try:
            if until <= _SMALL_LOG_BYTES and not (self.at.part or self.at.part_bytes):
                if until and not self._sizes:
                    os.close(open_private(part_path(self._log.folder, 0), os.O_CREAT))
                    self._sizes[0] = 0
                return
            while self._step() and self.at.offset < until:  # noqa: ASYNC110
                await asyncio.sleep(0)
        except OSError as error:
            self.on_error(error)
        if self.at is not before:
            self.on_progress(self.at)

    def _step(self) -> bool:
        """Record a little more. False once it has caught up. After an OSError it can be tried again."""
        if self.needs_log_from > self.at.offset:
            self._skip_ahead()
        elif self.at.part_bytes >= self._share // _PARTS_PER_SHARE:
            self.at = msgspec.structs.replace(self.at, part=self.at.part + 1, part_bytes=0)
        at = msgspec.structs.replace(self.at, undecoded=dict(self.at.undecoded))
        run = self._summary()
        lines: list[bytes] = []
        room = self._step_bytes
        for entry in self._log.entries(at.offset):
            if entry.kind == RESIZE and entry.offset == self.at.offset and entry.time <= self.at.time:
                continue
            part = entry if entry.kind == RESIZE else msgspec.structs.replace(entry, data=entry.data[:room])
            lines.append(_event(run, part, at))
            room -= max(len(part.data), _MIN_ENTRY_COST)
            if room <= 0:
                break
        if lines:
            self._write(b"".join(lines), at)
        return room <= 0

    def drop_oldest_part(self) -> bool:
        """False if only the part that is being written is left."""
        oldest = min(self._sizes, default=self.at.part)
        if oldest >= self.at.part:
            return False
        self._drop(oldest)
        return True

    def _write(self, lines: bytes, at: RecorderPosition) -> None:
        if not lines:
            self.at = at
            return
        if not at.part_bytes:
            lines = header(self._summary(), self.at.cols, self.at.rows, truncated=at.part > 0) + lines
        path = part_path(self._log.folder, at.part)
        with open(open_private(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), "ab") as file:
            cut_back(file.fileno(), at.part_bytes)
            file.write(lines)
        at.part_bytes += len(lines)
        self.at = at
        self._sizes[at.part] = at.part_bytes
        while self.disk_bytes > self._share and self.drop_oldest_part():
            pass

    def _skip_ahead(self) -> None:
        for number in list(self._sizes):
            self._drop(number)
        size = self._summary().size
        self.at = RecorderPosition(*size, offset=self.needs_log_from, time=self.at.time, part=self.at.part + 1)

    def _drop(self, number: int) -> None:
        del self._sizes[number]
        with suppress(OSError):
            part_path(self._log.folder, number).unlink()


def recording_from_log(log: OutputLog, run: RunSummary) -> bytes | None:
    """The whole recording of a run whose file was left empty. None for any other, and if its log is gone."""
    with suppress(FileNotFoundError):
        if (
            not part_path(log.folder, 0).stat().st_size
            and log.end <= _SMALL_LOG_BYTES
            and (entries := [*log.entries(0)])
        ):
            size = SIZE.unpack(entries[0].data) if entries[0].kind == RESIZE else run.size
            at = RecorderPosition(*size)
            return header(run, *size, truncated=False) + b"".join(_event(run, entry, at) for entry in entries)
    return None


def _event(run: RunSummary, entry: LogEntry, at: RecorderPosition) -> bytes:
    """The asciicast line for a log entry, if it needs one. This moves `at` past the entry."""
    at.offset, at.time = entry.end, max(at.time, entry.time)
    seconds = round(max(at.time - (run.started_at or 0), 0), 6)
    if entry.kind == RESIZE:
        if (at.cols, at.rows) == SIZE.unpack(entry.data):
            return b""
        at.cols, at.rows = SIZE.unpack(entry.data)
        return msgspec.json.encode((seconds, "r", f"{at.cols}x{at.rows}")) + b"\n"
    # A player is a terminal, and pipes lack the carriage returns that a PTY adds.
    data = at.undecoded.get(entry.kind, b"") + (entry.data if run.pty else entry.data.replace(b"\n", b"\r\n"))
    text, used = codecs.utf_8_decode(data, "replace", False)
    at.undecoded[entry.kind] = data[used:]
    return msgspec.json.encode((seconds, "o", text)) + b"\n" if text else b""

"""The file that lets the next worker adopt a live run. Only that run's `LiveRun` writes it.

It is a series of msgpack maps. The first is a whole `JournalEntry`, and each later one replaces some of its fields. It
holds the run's environment, secrets included, and is deleted once the broker has acknowledged the run's end.
While the disk refuses it, it is kept in memory instead: see memory_journals.py.
"""

import io
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import msgpack
import msgspec
from msgspec import Struct, structs

from termbus_contracts import formats, wire
from termbus_contracts.config import KIB
from termbus_contracts.errors import TermbusError
from termbus_contracts.launch import LaunchSpec, ProcessState
from termbus_runtime.files import open_private, write_private
from termbus_workercore.io.input import InputState
from termbus_workercore.launching.launch import Launch
from termbus_workercore.recording.recorder import RecorderPosition
from termbus_workercore.records.collector import RecordsPosition
from termbus_workercore.recovery import journal_v1
from termbus_workercore.run.lifecycle import Lifecycle

# Past this much of appended changes, the file is replaced by one whole entry.
_REWRITE_BYTES = 256 * KIB


class JournalEntry(Struct, frozen=True):
    spec: LaunchSpec
    launch: Launch
    backup: bytes
    """The broker's own copy of the Run, to be returned to it unread."""
    slot: int
    """The run's place in the table of in-flight flags."""
    state: ProcessState
    life: Lifecycle = Lifecycle()
    input: InputState = InputState()
    reader: str | None = None
    """The viewer that holds a run with `backpressure`."""
    recorded: RecorderPosition | None = None
    records: RecordsPosition | None = None
    extra: dict[str, Any] = {}
    """What only one subclass of `LiveRun` needs."""
    try_offset: int = 0
    """Where the output of its present or next try starts."""
    startup: str | None = None
    """For a run with `retries`: the startup of the machine in which it began."""
    acknowledged: int = 0
    """How far `reader` has read. Without it, the next worker would hold the run up until the reader's next `hold`."""
    version: int = formats.JOURNAL


class Journal:
    def __init__(self, path: Path, entry: JournalEntry, *, exists: bool = False) -> None:
        self.path = path
        self.entry = entry
        self.keep_in_memory: Callable[[bytes | None], None] = lambda entry: None
        """Called with the whole entry when the disk has refused it, and with None when no such copy is needed."""
        self._exists = exists
        self._file: int | None = None
        self._appended = 0

    @classmethod
    def load(cls, path: Path, from_memory: bytes | None = None) -> Self | None:
        """None if the file is damaged, or was cut short before its first entry was whole."""
        fields: dict[str, Any] = {}
        with suppress(ValueError, TypeError, msgpack.UnpackException):
            for change in msgpack.Unpacker(
                io.BytesIO(from_memory or path.read_bytes()), unicode_errors="surrogateescape"
            ):
                fields.update(change)
        version = fields.get("version", 1)
        if isinstance(version, int) and version > formats.JOURNAL:
            raise TermbusError("CONFLICT", f"{path} is from a newer termbus: install that again, and its run goes on")
        try:
            return cls(
                path, wire.convert(journal_v1.migrate(fields) if version == 1 else fields, JournalEntry), exists=True
            )
        except msgspec.ValidationError:
            return None

    def write(self, **changes: Any) -> None:
        """Change fields of the entry. If the disk refuses, the next write stores everything."""
        self.entry = structs.replace(self.entry, **changes)
        try:
            if self._file is None or self._appended > _REWRITE_BYTES:
                self._rewrite()
                self.keep_in_memory(None)
            else:
                self._append(wire.pack(changes))
        except OSError:
            self._close()
            self.keep_in_memory(wire.pack(self.entry))

    def delete(self) -> None:
        self._close()
        with suppress(OSError):
            self.path.unlink()
        self.keep_in_memory(None)

    def _rewrite(self) -> None:
        self._close()
        if self._exists:
            write_private(self.path, wire.pack(self.entry))
        self._file = open_private(self.path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        if not self._exists:
            self._exists = True
            self._append(wire.pack(self.entry))
        self._appended = 0

    def _append(self, data: bytes) -> None:
        assert self._file is not None
        if os.write(self._file, data) < len(data):
            raise OSError("a short write")
        self._appended += len(data)

    def _close(self) -> None:
        if self._file is not None:
            os.close(self._file)
            self._file = None

"""Writing the merged output of several runs, from any thread."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from termbus_cli import console
from termbus_cli.merged_lines import MergedLines
from termbus_contracts.events import Chunk


class MergedDisplay:
    """The methods are those of MergedLines, and write what that returns."""

    def __init__(self, lines: MergedLines, descriptor: int | None) -> None:
        """With no descriptor, nothing is written."""
        self._lines = lines
        self._descriptor = descriptor
        self._lock = threading.Lock()

    @property
    def asking(self) -> str | None:
        with self._lock:
            return self._lines.asking

    def add(self, names: Mapping[str, str]) -> None:
        with self._lock:
            self._lines.add(names)

    def show(self, id: str, chunk: Chunk) -> None:
        with self._lock:
            self._write(self._lines.feed(id, chunk.stream, chunk.data, chunk.time))

    def end(self, id: str) -> None:
        with self._lock:
            self._write(self._lines.end(id))

    def end_all(self) -> None:
        with self._lock:
            self._write(self._lines.end_all())

    @contextmanager
    def above_unfinished_line(self) -> Iterator[None]:
        """What is printed in the block stands between two lines."""
        with self._lock:
            self._write(self._lines.hide())
            yield
            self._write(self._lines.show())

    def _write(self, data: bytes) -> None:
        if self._descriptor is not None and data:
            console.write_all(self._descriptor, data)

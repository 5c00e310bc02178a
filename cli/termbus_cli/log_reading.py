"""Which part of a run's log a user has asked for, and reading it."""

from collections.abc import Iterator
from dataclasses import dataclass

from termbus import Client, Gap
from termbus_contracts.config import KIB
from termbus_contracts.events import Chunk
from termbus_contracts.operations.output import MAX_READ, Read
from termbus_contracts.runs import Run

# The last lines are looked for in steps of this size, from the end.
_STEP_BYTES = 256 * KIB


@dataclass(frozen=True)
class Selection:
    lines: int | None = None
    """The last so many lines."""
    since: float | None = None
    """The lines that were finished at this Unix time or later."""
    only: str | None = None
    """`stdout`, which a PTY's output counts as, or `stderr`."""

    def wants(self, chunk: Chunk) -> bool:
        return self.only is None or (chunk.stream == "stderr") == (self.only == "stderr")

    def span(self, client: Client, run: Run) -> tuple[int, int]:
        """The offsets at which the selected output starts and, for now, ends."""
        page = client.call(Read(run.id, limit=0, since_time=self.since))
        start, end = page.offset, page.end
        if 0 < start < end:
            # The first output since that time may finish a line that was begun before.
            start = self._start_of_last(client, run, 1, max(start - _STEP_BYTES, 0), start, open_line=True)
        if self.lines is not None:
            start = self._start_of_last(client, run, self.lines, start, end)
        return start, end

    def _start_of_last(
        self, client: Client, run: Run, count: int, first: int, end: int, *, open_line: bool = False
    ) -> int:
        """The offset at which the last `count` lines begin, or else the earliest that the log has from `first` on.

        A line feed at the very end closes the last line. With `open_line`, it opens another.
        """
        at_last_byte = not open_line
        while end > first and count > 0:
            start = max(end - _STEP_BYTES, first)
            items = list(read_log(client, run, start, end))
            for chunk in reversed([item for item in items if isinstance(item, Chunk) and self.wants(item)]):
                position = min(len(chunk.data), end - chunk.offset) - at_last_byte
                at_last_byte = False
                while (position := chunk.data.rfind(b"\n", 0, max(position, 0))) >= 0:
                    if (count := count - 1) == 0:
                        return chunk.offset + position + 1
            if items and isinstance(items[0], Gap):
                return start
            end = start
        return end


def read_log(
    client: Client, run: Run, offset: int, end: int, *, times: bool = False, page_bytes: int = MAX_READ
) -> Iterator[Chunk | Gap]:
    while offset < end:
        page = client.call(Read(run.id, offset, min(end - offset, page_bytes), times))
        if page.truncated:
            yield Gap(offset, page.offset)
        yield from page.chunks
        if page.next <= offset:
            return
        offset = page.next

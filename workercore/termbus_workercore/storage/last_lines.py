"""The end of a log as plain lines. Only a bounded stretch is read, however long the log or its lines are."""

from collections import deque
from collections.abc import Iterable

from termbus_contracts.config import KIB
from termbus_contracts.escapes.plain_text import plain_text
from termbus_contracts.operations.output import PREVIEW_LINES, LastLines, TimedLine
from termbus_workercore.storage.output_log import OutputLog
from termbus_workercore.storage.segment import RESIZE

_TAIL_BYTES = 64 * KIB
_PREVIEW_BYTES = 4 * KIB
_PREVIEW_COLUMNS = 300
# Full-screen programs fill rows with these: box drawing, blocks, and vi's mark for a line past the end.
_FILLER = " \t~" + "".join(map(chr, range(0x2500, 0x25A0)))


def tail(log: OutputLog, since: int, count: int) -> LastLines:
    start = line_start = max(since, log.end - _TAIL_BYTES)
    lines: deque[tuple[float, bytes]] = deque(maxlen=count)
    unfinished, time, skipped = bytearray(), 0.0, start > since
    for entry in log.entries(start):
        if entry.kind == RESIZE:
            continue
        skipped |= entry.offset > line_start + len(unfinished)
        *ends, rest = entry.data.split(b"\n")
        if ends:
            ends[0], unfinished = bytes(unfinished) + ends[0], bytearray()
            skipped |= len(lines) + len(ends) > count
            lines.extend((entry.time, end) for end in ends[-count:])
        unfinished += rest
        line_start, time = entry.end - len(unfinished), entry.time
    last = _timed(time, bytes(unfinished))
    return LastLines([_timed(*line) for line in lines], last if last.text else None, line_start, skipped)


def preview_of_log(log: OutputLog) -> list[str]:
    data = b"".join(entry.data for entry in log.entries(max(log.end - _PREVIEW_BYTES, 0)) if entry.kind != RESIZE)
    return preview_of(plain_text(data).split("\n"))


def preview_of(lines: Iterable[str]) -> list[str]:
    return [line[:_PREVIEW_COLUMNS].rstrip() for line in lines if line.strip(_FILLER)][-PREVIEW_LINES:]


def _timed(time: float, line: bytes) -> TimedLine:
    # Most lines have nothing to interpret, and interpreting a thousand would hold up keystrokes.
    text = line.rstrip(b"\r").decode(errors="replace")
    return TimedLine(time, text if text.isprintable() else plain_text(line).strip("\n"))

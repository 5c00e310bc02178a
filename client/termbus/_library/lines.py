"""Output as lines of text."""

import termbus
from termbus_contracts.events import Chunk

# Output without line feeds is passed on in pieces of about this size, so that memory stays flat.
_LONGEST_LINE = 1 << 20


class LineSplitter:
    """Splits each stream into lines by itself, so that half a line of stdout never joins one of stderr."""

    def __init__(self) -> None:
        self._partial: dict[str, bytearray] = {}

    def feed(self, chunk: Chunk) -> list[tuple[str, bytes]]:
        """Each line that the chunk completes, with its stream and its line feed."""
        partial = self._partial.setdefault(chunk.stream, bytearray())
        *ends, rest = chunk.data.split(b"\n")
        lines = [end + b"\n" for end in ends]
        if lines:
            lines[0] = bytes(partial) + lines[0]
            partial.clear()
        partial += rest
        if len(partial) > _LONGEST_LINE:
            lines.append(bytes(partial))
            partial.clear()
        return [(chunk.stream, line) for line in lines]

    def flush(self) -> list[tuple[str, bytes]]:
        """The unfinished last line of each stream, once the output has ended."""
        partial, self._partial = self._partial, {}
        return [(stream, bytes(line)) for stream, line in partial.items() if line]


def as_text(line: bytes, *, strip_colors: bool) -> str:
    return (termbus.strip_escapes(line) if strip_colors else line).rstrip(b"\r\n").decode(errors="replace")

"""The output of several runs as one text, each line under its run's name. No I/O.

All escape sequences but colours are dropped, since they would move the cursor into another run's lines. On a terminal,
the latest unfinished line stays at the bottom and is drawn again as it grows, so prompts and progress bars show. A pipe
gets whole lines alone, with no colours.

A chunk's lines get their names in one `replace`, since a step in Python for each line would be too slow for a flood.
"""

import re
from collections.abc import Iterable, Mapping
from datetime import datetime

from termbus_cli.safe_text import visible
from termbus_contracts.config import KIB, MIB
from termbus_contracts.escapes.stripping import strip_escapes
from termbus_contracts.escapes.tokenizer import Tokenizer

_COLOURS = (36, 33, 32, 35, 34, 31)
_MAX_LABEL = 24
# A longer line is broken, so that memory stays flat.
_MAX_UNFINISHED_BYTES = MIB
# An unfinished line is drawn again each time that it grows, so only this much of it is.
_MAX_DRAWN_BYTES = 4 * KIB
_ERASE_LINE = b"\r\x1b[K"
_RESET_COLOURS = b"\x1b[m"
# A line that had wrapped could not be erased.
_NO_WRAP, _WRAP = b"\x1b[?7l", b"\x1b[?7h"
# VT and FF leave the line, and some terminals clear the screen at FF. SO and SI change the characters of later lines.
_DROPPED_CONTROLS = b"\x0b\x0c\x0e\x0f"
# Two stray bytes can become a C1 control once what stood between them is dropped.
_C1 = re.compile(rb"\xc2[\x80-\x9f]")


class MergedLines:
    """Each method returns the bytes to write."""

    def __init__(
        self, names: Mapping[str, str], *, terminal: bool = True, plain: bool = False, timestamps: bool = False
    ) -> None:
        """`names` has each run's name, by the key that the methods take. An empty name is left out, with its bar.

        `plain` leaves out colours on a terminal too.
        """
        self._terminal = terminal
        self._coloured = terminal and not plain
        self._timestamps = timestamps
        self._line_end = (_RESET_COLOURS if self._coloured else b"") + (b"\r\n" if terminal else b"\n")
        self._names: dict[str, str] = {}
        self._prefixes: dict[str, bytes] = {}
        self._stamps: dict[str, bytes] = {}
        """The time of each run's latest output."""
        self._tokenizers: dict[tuple[str, str], Tokenizer] = {}
        self._unfinished: dict[tuple[str, str], bytes] = {}
        """By run and stream, the latest last."""
        self.add(names)

    @property
    def asking(self) -> str | None:
        """The run whose unfinished line is shown."""
        return self._shown()[0]

    def add(self, names: Mapping[str, str]) -> None:
        """Take more names. Those that are known keep their colours."""
        self._names |= names
        labels = {id: visible(name)[: _MAX_LABEL if self._terminal else None] for id, name in self._names.items()}
        width = max(map(len, labels.values()), default=0) if self._terminal else 0
        for index, (id, label) in enumerate(labels.items()):
            prefix = f"{label:<{width}} |"
            if self._coloured:
                prefix = f"\x1b[{_COLOURS[index % len(_COLOURS)]}m{prefix}\x1b[m"
            self._prefixes[id] = f"{prefix} ".encode() if label else b""

    def feed(self, id: str, stream: str, data: bytes, time: float | None = None) -> bytes:
        """A line's timestamp is the `time` of the data that finishes it."""
        source = id, stream
        if self._timestamps and time is not None:
            self._stamps[id] = f"{datetime.fromtimestamp(time).isoformat(timespec='milliseconds')} ".encode()
        text = self._unfinished.pop(source, b"") + self._text(source, data)
        if b"\xc2" in text:
            text = _C1.sub("\N{REPLACEMENT CHARACTER}".encode(), text)
        cut = text.rfind(b"\n") + 1
        lines, rest = text[:cut], text[cut:]
        # A carriage return at the very end may be the first half of a line's end.
        rest = _overwritten(rest) + (b"\r" if rest.endswith(b"\r") else b"")
        if len(rest) > _MAX_UNFINISHED_BYTES:
            lines += rest + b"\n"
        elif rest:
            self._unfinished[source] = rest
        return self._above_unfinished(self._named(id, lines))

    def end(self, id: str) -> bytes:
        """The run has ended, and so have its lines. Its key can then serve another run."""
        sources = [source for source in self._tokenizers if source[0] == id]
        lines = [self._unfinished.pop(source, b"") for source in sources]
        for source in sources:
            del self._tokenizers[source]
        return self._above_unfinished(self._named(id, b"".join(line + b"\n" for line in lines if _has_text(line))))

    def end_all(self) -> bytes:
        return b"".join(self.end(id) for id, _ in list(self._unfinished))

    def hide(self) -> bytes:
        """Erases the unfinished line, so that something else can be written before `show`."""
        return _ERASE_LINE if self._terminal else b""

    def show(self) -> bytes:
        return self._above_unfinished(b"")

    def _text(self, source: tuple[str, str], data: bytes) -> bytes:
        if source not in self._tokenizers:
            self._tokenizers[source] = Tokenizer(c1=True)
        tokens = self._tokenizers[source].feed(data)
        text = b"".join(token if isinstance(token, bytes) else token.controls for token in tokens)
        return (text if self._coloured else strip_escapes(text)).translate(None, _DROPPED_CONTROLS)

    def _prefix(self, id: str) -> bytes:
        return self._stamps.get(id, b"") + self._prefixes[id]

    def _named(self, id: str, lines: bytes) -> bytes:
        """`lines` is empty, or ends with a line feed."""
        if not lines:
            return b""
        lines = lines.replace(b"\r\n", b"\n")[:-1]
        if b"\r" in lines:
            lines = b"\n".join(map(_overwritten, lines.split(b"\n")))
        prefix = self._prefix(id)
        return prefix + lines.replace(b"\n", self._line_end + prefix) + self._line_end

    def _above_unfinished(self, lines: bytes) -> bytes:
        if not self._terminal:
            return lines
        id, rest = self._shown()
        bottom = _NO_WRAP + self._prefix(id) + _overwritten(rest) + _RESET_COLOURS + _WRAP if id else b""
        return _ERASE_LINE + lines + bottom

    def _shown(self) -> tuple[str | None, bytes]:
        """The latest unfinished line that is more than a change of colour."""
        latest_first = ((id, rest[:_MAX_DRAWN_BYTES]) for (id, _), rest in reversed(self._unfinished.items()))
        return next(((id, rest) for id, rest in latest_first if _has_text(rest)), (None, b""))


def prefix_width(names: Iterable[str]) -> int:
    """How many columns of a terminal the names and their bar take."""
    return min(max((len(visible(name)) for name in names), default=0), _MAX_LABEL) + len(" | ")


def _has_text(line: bytes) -> bool:
    return bool(strip_escapes(line).strip(b"\r"))


def _overwritten(line: bytes) -> bytes:
    """The last thing that was written from the start of the line."""
    return line.rstrip(b"\r").rpartition(b"\r")[2]

"""The output of several runs on one terminal, each line under its run's name. No I/O.

Colours are kept and all other escape sequences are dropped, since they would move the cursor into another run's lines.
The latest unfinished line stays at the bottom and is drawn again as it grows, so prompts and progress bars show.
"""

from collections.abc import Mapping

from termbus_cli.safe_text import visible
from termbus_contracts.escapes.stripping import strip_escapes
from termbus_contracts.escapes.tokenizer import Tokenizer

_COLOURS = (36, 33, 32, 35, 34, 31)
_MAX_LABEL = 24
# An unfinished line is drawn whole each time that it grows, so a long one is broken.
_MAX_UNFINISHED_BYTES = 4096
_ERASE_LINE = b"\r\x1b[K"
_RESET_COLOURS = b"\x1b[m"
# A line that had wrapped could not be erased.
_NO_WRAP, _WRAP = b"\x1b[?7l", b"\x1b[?7h"


class MergedLines:
    """Each method returns the bytes to write."""

    def __init__(self, names: Mapping[str, str]) -> None:
        """`names` has each run's name, by its id."""
        labels = {id: visible(name)[:_MAX_LABEL] for id, name in names.items()}
        width = max(map(len, labels.values()))
        self._prefixes = {
            id: f"\x1b[{_COLOURS[index % len(_COLOURS)]}m{label:<{width}} |\x1b[m ".encode()
            for index, (id, label) in enumerate(labels.items())
        }
        self._tokenizers: dict[tuple[str, str], Tokenizer] = {}
        self._unfinished: dict[tuple[str, str], bytes] = {}
        """By run and stream, the latest last."""

    @property
    def asking(self) -> str | None:
        """The run whose unfinished line is shown."""
        return self._shown()[0]

    def feed(self, id: str, stream: str, data: bytes) -> bytes:
        source = id, stream
        tokens = self._tokenizers.setdefault(source, Tokenizer(c1=True)).feed(data)
        text = b"".join(token if isinstance(token, bytes) else token.controls for token in tokens)
        *lines, rest = (self._unfinished.pop(source, b"") + text).split(b"\n")
        # A carriage return at the very end may be the first half of a line's end.
        rest = _overwritten(rest) + (b"\r" if rest.endswith(b"\r") else b"")
        if len(rest) > _MAX_UNFINISHED_BYTES:
            lines.append(rest)
        elif rest:
            self._unfinished[source] = rest
        return self._above_unfinished(b"".join(self._line(id, line) for line in lines))

    def end(self, id: str) -> bytes:
        """The run has ended, and so have its lines."""
        lines = [self._unfinished.pop(source) for source in list(self._unfinished) if source[0] == id]
        return self._above_unfinished(b"".join(self._line(id, line) for line in lines if strip_escapes(line)))

    def hide(self) -> bytes:
        """Erases the unfinished line, so that something else can be written before `show`."""
        return _ERASE_LINE

    def show(self) -> bytes:
        return self._above_unfinished(b"")

    def _line(self, id: str, line: bytes) -> bytes:
        return self._prefixes[id] + _overwritten(line) + _RESET_COLOURS + b"\r\n"

    def _above_unfinished(self, lines: bytes) -> bytes:
        id, rest = self._shown()
        bottom = _NO_WRAP + self._prefixes[id] + _overwritten(rest) + _RESET_COLOURS + _WRAP if id else b""
        return _ERASE_LINE + lines + bottom

    def _shown(self) -> tuple[str | None, bytes]:
        """The latest unfinished line that is more than a change of colour."""
        latest_first = reversed(self._unfinished.items())
        return next(((id, rest) for (id, _), rest in latest_first if strip_escapes(rest)), (None, b""))


def _overwritten(line: bytes) -> bytes:
    """The last thing that was written from the start of the line."""
    return line.rstrip(b"\r").rpartition(b"\r")[2]

"""Which lines of a run's scrollback this terminal already has in its own, so that attaching again adds only new ones.

Lines are known by a checksum of their text. Their numbers would not do: the run's scrollback drops old lines, wraps
anew at each resize, and is rebuilt by the next worker. The checksums are kept in a file for each terminal and run.
"""

import hashlib
import re
import zlib
from bisect import bisect_left
from contextlib import suppress
from typing import NamedTuple

from msgspec import DecodeError, msgpack

from termbus import Snapshot
from termbus._bus.home import Home
from termbus_cli import console
from termbus_contracts.escapes.stripping import COMMON_SEQUENCE, strip_escapes
from termbus_contracts.runs import Run
from termbus_runtime.files import write_private

_LINE_END = b"\r\n"
_WIDE_SPACE = "\u3000".encode()
_CHECKSUM_BYTES = 4
# Nothing tells when a terminal has closed, so the oldest files go. One of 5,000 lines takes 20 kB.
_MAX_FILES = 200
_SEQUENCE_OR_TEXT = re.compile(COMMON_SEQUENCE.pattern + rb"|%s|(?P<text>[^ ])" % _WIDE_SPACE, re.VERBOSE)


class _Parts(NamedTuple):
    before: bytes
    lines: list[bytes]
    """The last has no line end if it wraps onto the screen."""
    after: bytes


class _Shown(NamedTuple):
    checksums: bytes
    cut_at: int
    """The length of the last line's text, if the rest of that line was still on the screen. Otherwise 0."""


class ShownHistory:
    def __init__(self, run: Run) -> None:
        name = hashlib.sha256(f"{console.terminal_id()} {run.id} {run.created_at}".encode()).hexdigest()[:32]
        self._path = Home.find().runtime / "attached" / name

    def without_shown(self, snapshot: Snapshot, rows: int) -> bytes:
        """The snapshot for a terminal of so many rows, less the lines that it has. The rest count as shown from now."""
        before, lines, after = _split(snapshot)
        texts, shown = _texts(lines), self._load()
        self._save(now := _summarize(lines, texts))
        count = _count_shown(now.checksums, shown.checksums)
        new = b"".join(lines[count:])
        if new and shown.checksums.endswith(_checksum(texts[count][: shown.cut_at])):
            new = _without_start(new, shown.cut_at)
        return before + (new + _LINE_END * (rows - 1) if new else b"") + after

    def remember(self, snapshot: Snapshot) -> None:
        """The terminal has been shown all output up to this snapshot."""
        lines = _split(snapshot).lines
        self._save(_summarize(lines, _texts(lines)))

    def _load(self) -> _Shown:
        try:
            return msgpack.decode(self._path.read_bytes(), type=_Shown)
        except (OSError, DecodeError):
            return _Shown(b"", 0)

    def _save(self, shown: _Shown) -> None:
        # Without the file, the next attach repeats some lines, which is no reason to fail.
        with suppress(OSError):
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            write_private(self._path, msgpack.encode(shown))
            for old in sorted(self._path.parent.iterdir(), key=lambda path: path.stat().st_mtime)[:-_MAX_FILES]:
                old.unlink()


def _split(snapshot: Snapshot) -> _Parts:
    """A snapshot has line ends only in its scrollback, which follows the title, and in those that scroll that away."""
    data = snapshot.data
    if not (end := data.rfind(b"\n") + 1):
        return _Parts(data, [], b"")
    start = data.index(b"\x1b\\", data.rindex(b"\x1b]2;", 0, end)) + len(b"\x1b\\")
    *whole, last = data[start : end - len(_LINE_END) * (snapshot.rows - 1)].split(_LINE_END)
    return _Parts(data[:start], [line + _LINE_END for line in whole] + [last] * bool(last), data[end:])


def _texts(lines: list[bytes]) -> list[bytes]:
    """Without spaces, since empty cells are drawn as spaces in one snapshot, and passed over in another.

    A line that wraps onto the screen ends with a space that is erased again, which may be a wide one.
    """
    text = strip_escapes(b"".join(lines)).replace(_WIDE_SPACE, b"")
    return text.translate(None, b" \r").split(b"\n")[: len(lines)]


def _checksum(text: bytes) -> bytes:
    return zlib.crc32(text).to_bytes(_CHECKSUM_BYTES)


def _summarize(lines: list[bytes], texts: list[bytes]) -> _Shown:
    is_cut = lines and not lines[-1].endswith(_LINE_END)
    return _Shown(b"".join(map(_checksum, texts)), len(texts[-1]) if is_cut else 0)


def _without_start(data: bytes, length: int) -> bytes:
    """Leaves out so many bytes of text, as `_texts` counts them, but keeps the pen and the link that they end with."""
    kept, end = [], 0
    for found in _SEQUENCE_OR_TEXT.finditer(data):
        if not length:
            break
        end = found.end()
        if found["text"]:
            length -= 1
        elif found[0].startswith((b"\x1b]", b"\x1b\\")) or found[0].endswith(b"m"):
            kept.append(found[0])
    return b"".join(kept) + data[end:]


def _count_shown(checksums: bytes, known: bytes) -> int:
    """How many lines at the start are a stretch of the known ones."""

    def stretch(lines: bytes) -> int:
        ends = range(_CHECKSUM_BYTES, len(lines) + 1, _CHECKSUM_BYTES)
        return bisect_left(ends, True, key=lambda end: lines[:end] not in known)

    # The first line may have lost its start, as a full scrollback drops rows.
    whole, after_first = stretch(checksums), stretch(checksums[_CHECKSUM_BYTES:])
    return after_first + 1 if after_first > whole else whole

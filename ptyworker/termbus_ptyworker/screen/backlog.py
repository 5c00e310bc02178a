"""Plain lines that the emulator has not been given yet. Most of a flood scrolls out of reach before anyone looks.

Text, colours and line ends leave nothing behind but their rows, the pen and the cursor's column. So what comes before
a piece can be forgotten once that piece sets the pen and the column anew, and enough lines follow to push it away.
"""

import re
from collections import deque
from typing import NamedTuple

from termbus_contracts.config import MIB

# Drawing this much takes about ten milliseconds, which a query behind it has to wait.
_MAX_BYTES = MIB
# Output that comes in smaller pieces than this allows is no flood.
_MAX_PIECES = 256
_PEN_RESET = re.compile(rb"\x1b\[0*[m;]")


class _Piece(NamedTuple):
    text: bytes
    lines: int


class Backlog:
    def __init__(self) -> None:
        self.size = 0
        self._pieces: deque[_Piece] = deque()
        self._lines = 0

    @property
    def full(self) -> bool:
        return self.size >= _MAX_BYTES or len(self._pieces) >= _MAX_PIECES

    def add(self, text: bytes, reach: int) -> None:
        """A line is out of reach once `reach` others have followed it."""
        self._pieces.append(piece := _Piece(text, text.count(b"\n")))
        self.size += len(text)
        self._lines += piece.lines
        following, coloured, needless = self._lines, False, 0
        for number, piece in enumerate(self._pieces):
            if (following := following - piece.lines) < reach:
                break
            if b"\r" in piece.text and (not coloured or _PEN_RESET.search(piece.text)):
                needless = number
            coloured = coloured or b"\x1b" in piece.text
        for _ in range(needless):
            piece = self._pieces.popleft()
            self.size -= len(piece.text)
            self._lines -= piece.lines

    def take(self) -> list[bytes]:
        texts = [piece.text for piece in self._pieces]
        self._pieces.clear()
        self.size = self._lines = 0
        return texts

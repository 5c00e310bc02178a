"""One terminal's state, fed by its output. Use each from one thread at a time."""

from collections.abc import Callable
from typing import NamedTuple

from termbus_contracts.config import KIB, MIB
from termbus_contracts.escapes.tokenizer import count_not_plain
from termbus_contracts.themes import Theme
from termbus_ptyworker.screen.deferred import DeferredLines
from termbus_ptyworker.screen.effects import Effects
from termbus_ptyworker.screen.emulator import Emulator
from termbus_ptyworker.screen.interpreter import MAX_COUNT, Interpreter
from termbus_ptyworker.screen.scanner import Scanner
from termbus_ptyworker.screen.snapshot import rebuild
from termbus_ptyworker.screen.time_slices import give_way

# xterm.js goes no narrower, so that a wide character always fits.
MIN_COLS = 2
_BEL = 0x07
# Output is drawn in steps of at most about 10 ms, with `give_way` between them. Four bytes can erase every cell, so a
# step's bytes times the screen's cells are limited. A byte of plain lines can touch one row, and only columns count.
_STEP_BYTE_CELLS = 32 * MIB
_PLAIN_STEP_BYTE_COLUMNS = 2 * MIB
# Feeding this much takes less time than waking the side thread, unless it has sequences, which can take 5 ms each.
_QUICK_BYTES = 4 * KIB
_QUICK_SEQUENCES = 4


class VisibleText(NamedTuple):
    """Rows without their trailing blanks, joined by line feeds. The cursor counts from 0, within the visible rows."""

    text: str
    cursor_x: int
    cursor_y: int
    alternate: bool


class Screen:
    def __init__(
        self, emulator: Callable[[int, int, int], Emulator], cols: int, rows: int, scrollback: int, theme: Theme
    ) -> None:
        self._emulator = emulator(max(cols, MIN_COLS), rows, scrollback)
        self._scanner = Scanner()
        self._deferred = DeferredLines()
        self._scrollback = scrollback
        self._interpreter = Interpreter(self._emulator, theme)

    def has_mode(self, mode: int) -> bool:
        """Whether this DEC mode is set."""
        return mode in self._interpreter.modes.dec

    @property
    def deferred_bytes(self) -> int:
        """How much deferred output the next use has to draw first."""
        return self._deferred.size

    def is_quick(self, data: bytes) -> bool:
        """Whether feeding this is sure to take only a moment."""
        short = len(data) + self.deferred_bytes <= min(self._step_bytes(), _QUICK_BYTES)
        return short and count_not_plain(data) <= _QUICK_SEQUENCES

    def defer(self, data: bytes, hinted: bool = False) -> bool:
        """Takes plain lines, and draws them only when the screen is next used. False if `data` must be fed instead."""
        # Outside its margins a screen does not scroll, so what is drawn there stays.
        if self._deferred.full or self._interpreter.modes.margins:
            return False
        if (text := self._scanner.scan_plain(data, hinted)) is None:
            return False
        # MAX_COUNT allows for a resize: a taller screen keeps more lines.
        self._deferred.add(text, kept_lines=self._scrollback + self._emulator.rows + MAX_COUNT)
        return True

    def feed(self, data: bytes) -> Effects:
        self._draw_deferred()
        effects = Effects()
        replies = []
        step = self._step_bytes()
        for start in range(0, len(data), step):
            for piece in self._scanner.scan(data[start : start + step]):
                if isinstance(piece, bytes):
                    self._emulator.write(piece)
                    if _BEL in piece:
                        effects.ring()
                elif reply := self._interpreter.apply(piece, effects):
                    replies.append(reply)
                give_way()
        if replies:
            effects.replies = "".join(replies).encode()
        return effects

    def resize(self, cols: int, rows: int) -> None:
        self._draw_deferred()
        cols = max(cols, MIN_COLS)
        if (cols, rows) != (self._emulator.cols, self._emulator.rows):
            self._interpreter.resize(cols, rows)

    def set_theme(self, theme: Theme) -> None:
        self._interpreter.palette.theme = theme

    def snapshot(self) -> bytes:
        """Resets a terminal of the same size and brings it to this state, ready for the output that follows."""
        self._draw_deferred()
        return rebuild(self._emulator.state(), self._interpreter).encode() + self._scanner.unfinished

    def view(self, history: int = 0, *, join: bool = False) -> VisibleText:
        """The visible text, after up to `history` rows of scrollback. Blank rows at the end are left out."""
        self._draw_deferred()
        cursor = self._emulator.cursor()
        text = "\n".join(line.rstrip(" ") for line in self._emulator.lines(history, join=join)).rstrip("\n")
        return VisibleText(text, cursor.x, cursor.y, self._interpreter.modes.alternate)

    def compress(self) -> None:
        """Compresses the scrollback, to save memory while the screen is quiet. The screen can be used as before."""
        self._draw_deferred()
        self._emulator.compress()

    def close(self) -> None:
        self._emulator.close()

    def _step_bytes(self) -> int:
        return max(_STEP_BYTE_CELLS // (self._emulator.cols * self._emulator.rows), 1)

    def _draw_deferred(self) -> None:
        for text in self._deferred.take():
            start, step = 0, _PLAIN_STEP_BYTE_COLUMNS // self._emulator.cols
            while start < len(text):
                # A step ends at a line's end, where no sequence or character is cut.
                end = text.find(b"\n", start + step) + 1 or len(text)
                self._emulator.write(text[start:end])
                start = end
                give_way()

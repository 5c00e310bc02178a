"""The emulator on Linux and macOS: libghostty-vt, corrected where it draws differently from xterm.js."""

import logging
import re
from contextlib import closing

from pyghostty import GhosttyError

from termbus_ptyworker.screen.emulator import DEFAULT_PEN, Buffer, CursorState, EmulatorState, Row
from termbus_ptyworker.screen.ghostty_scrollback import read_scrollback
from termbus_ptyworker.screen.libghostty import NativeTerminal

log = logging.getLogger(__name__)

# A cell takes eight bytes, and its page's tables about two more.
_BYTES_PER_CELL = 10
# Scrollback is dropped a page at a time, so there must be room for two pages more than is promised.
_SLACK_BYTES = 800_000

_ERASE_RIGHT = b"\x1b[K"
# Mode 47 changes the buffer and takes the cursor along, without erasing or saving anything.
_TO_ALTERNATE, _TO_PRIMARY = b"\x1b[?47h", b"\x1b[?47l"
_ERASE_SCREEN = b"\x1b[2J"
_LINE_END = b"\r\n"
# With more `CSI K` than this in one write, it is quicker to prove that they all do nothing than to handle each.
_MANY_ERASURES = 64
# Any sequence but `CSI K` and an SGR that leaves the background alone.
_NOT_TEXT_COLOUR = re.compile(rb"\x1b(?!\[K|\[(?:(?:38;5;\d+|38;2;\d+;\d+;\d+|[0239]?\d)(?:;|(?=m)))*+m)")


class GhosttyEmulator:
    def __init__(self, cols: int, rows: int, scrollback: int) -> None:
        self.cols, self.rows = cols, rows
        self._scrollback = scrollback
        self._alternate = self._compressed = False
        self._terminal = NativeTerminal.create(cols, rows)
        self._limit_scrollback(cols, rows)

    def write(self, data: bytes) -> None:
        self._compressed = False
        # Looking for one byte is far quicker than looking for three.
        if _ERASE_RIGHT[-1] not in data or not (erasures := data.count(_ERASE_RIGHT)):
            self._terminal.write(data)
            return
        if erasures > _MANY_ERASURES:
            first_line, line_end, data = data.partition(_LINE_END)
            self._write_erasing(first_line + line_end)
            if self._only_appends(data):
                data = data.replace(_ERASE_RIGHT, b"")
        self._write_erasing(data)

    def switch(self, alternate: bool) -> None:
        self._alternate = alternate
        self._terminal.write(_TO_ALTERNATE + _ERASE_SCREEN if alternate else _ERASE_SCREEN + _TO_PRIMARY)

    def set_link(self, link: str) -> None:
        self._terminal.set_link(link)

    def resize(self, cols: int, rows: int) -> None:
        if self._alternate and cols < self.cols:
            self._erase_wide_characters_across(cols)
        self._limit_scrollback(max(cols, self.cols), rows)
        self._terminal.resize(cols, rows)
        self._limit_scrollback(cols, rows)
        self.cols, self.rows = cols, rows

    def cursor(self) -> CursorState:
        return self._terminal.cursor()

    def row(self, y: int) -> Row:
        number = self._terminal.history_rows() + y
        return self._terminal.rows(range(number, number + 1), self.cols)[0]

    def state(self) -> EmulatorState:
        terminal = self._terminal
        try:
            # Neither the saved cursor nor the hidden buffer can be read without changing the terminal.
            with closing(terminal.copy(with_history=self._alternate)) as copy:
                history, primary, alternate = self._buffers(copy, restore=b"\x1b8")
        except GhosttyError:
            log.warning("a screen could not be copied, so its snapshot has the cursor for the saved cursor")
            history, primary, alternate = self._buffers(terminal, restore=b"")
        state = EmulatorState(
            history, primary, alternate, terminal.cursor(), terminal.tab_stops(), terminal.print_settings()
        )
        self._compress_again()
        return state

    def lines(self, history: int, *, join: bool) -> list[str]:
        top = self._terminal.history_rows()
        first = top - min(history, top, self._scrollback)
        text = self._terminal.text((0, first), (self.cols - 1, top + self.rows - 1), join=join)
        self._compress_again()
        return text.split("\n")

    def compress(self) -> None:
        self._compressed = True
        self._terminal.compress()

    def close(self) -> None:
        self._terminal.close()

    def _compress_again(self) -> None:
        """Reading the scrollback decompresses it."""
        if self._compressed:
            self._terminal.compress()

    def _write_erasing(self, data: bytes) -> None:
        """With a wrap pending, `CSI K` erases the last column in ghostty and nothing in xterm.js."""
        terminal = self._terminal
        first, *others = data.split(_ERASE_RIGHT)
        terminal.write(first)
        for text in others:
            terminal.write(text if terminal.wrap_pending() else _ERASE_RIGHT + text)

    def _only_appends(self, data: bytes) -> bool:
        """Whether `data` only adds lines at the bottom, where there is nothing to erase, as grep and gcc do."""
        if b"\b" in data or data.count(b"\r") != data.count(_LINE_END) + data.endswith(b"\r"):
            return False
        cursor = self.cursor()
        if cursor.y != self.rows - 1 or _NOT_TEXT_COLOUR.search(cursor.pen.encode()) or _NOT_TEXT_COLOUR.search(data):
            return False
        return not any(cell.text or cell.pen != DEFAULT_PEN for cell in self.row(cursor.y).cells)

    def _limit_scrollback(self, cols: int, rows: int) -> None:
        self._terminal.limit_scrollback((self._scrollback + rows) * (cols + 1) * _BYTES_PER_CELL + _SLACK_BYTES)

    def _erase_wide_characters_across(self, cols: int) -> None:
        """Narrowing the alternate buffer through a wide character leaves half of it, and copying then fails."""
        rows = self._terminal.rows(range(self.rows), cols)
        cursor = self.cursor()
        erasures = [b"\x1b[%d;%dH\x1b[2X" % (y + 1, cols) for y, row in enumerate(rows) if row.cells[-1].width == 2]
        if erasures:
            # The resize resets the margins anyway. Without them, origin mode moves nothing.
            self._terminal.write(b"\x1b[r%s\x1b[%d;%dH" % (b"".join(erasures), cursor.y + 1, cursor.x + 1))

    def _buffers(self, scratch: NativeTerminal, restore: bytes) -> tuple[str, Buffer, Buffer | None]:
        scratch.write(restore)
        shown = self._buffer(self._terminal, scratch.cursor())
        if not self._alternate:
            return read_scrollback(self._terminal, self._scrollback, self.cols), shown, None
        scratch.write(_TO_PRIMARY + restore)
        history = read_scrollback(scratch, self._scrollback, self.cols)
        hidden = self._buffer(scratch, scratch.cursor())
        scratch.write(_TO_ALTERNATE)
        return history, hidden, shown

    def _buffer(self, terminal: NativeTerminal, saved: CursorState) -> Buffer:
        # Cell by cell, because ghostty's formatter drops rows that are only background, and colours gaps.
        top = terminal.history_rows()
        return Buffer(terminal.rows(range(top, top + self.rows), self.cols), saved)

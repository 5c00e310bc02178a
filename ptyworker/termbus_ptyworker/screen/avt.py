"""The emulator on Windows, where libghostty-vt has no wheel: asciinema's avt.

avt hides its inactive buffer, so each buffer here is a terminal of its own. It shows its pen and settings only in its
dump, so they are read from there.
"""

import re
import unicodedata

from avt import Color, Line, Pen, Vt
from avt.util import TextUnwrapper

from termbus_ptyworker.screen.emulator import DEFAULT_PEN, Buffer, Cell, CursorState, EmulatorState, Row, sgr_colour
from termbus_ptyworker.screen.paint import paint_scrollback
from termbus_ptyworker.screen.time_slices import give_way

_ATTRIBUTES = {"bold": 1, "faint": 2, "italic": 3, "underline": 4, "blink": 5, "inverse": 7, "strikethrough": 9}
_ZERO_WIDTH_CATEGORIES = ("Mn", "Me", "Cf")
_SPACE, _ERASED = Cell(" ", DEFAULT_PEN, 1), Cell("", DEFAULT_PEN, 1)
_SOFT_HYPHEN = "\xad"
_ERASE_SCROLLBACK = "\x1b[3J"
# avt takes the arguments of an underline's colour for attributes, and ignores an underline that has a style.
_FANCY_UNDERLINE = re.compile(r"\x1b\[((?=[\d;:]*?(?:58;|4:))[\d;:]*)m")
_SGR_PARAMETER = re.compile(r"(?:^|;)([345]8;5;\d*|[345]8;2;\d*;\d*;\d*|[\d:]*)")
# These move the cursor to the first column in xterm.js, but not in avt.
_INSERT_OR_DELETE_ROWS = re.compile(r"\x1b\[\d*[LM]")
_ANY_SGR = re.compile(r"\x1b\[([\d;:]*)m")

# In a dump, text is painted with `ESC [`, and settings are made with its one-character form.
_DUMPED_SETTINGS = re.compile(r"\x9b[?\d;]*[A-Za-z`]|\x1b\[W")
_DUMPED_TAB_STOPS = re.compile(r"\x9b(\d+)`\x1b\[W")
_DUMPED_NO_TAB_STOPS = "\x9b5W"
_DUMPED_CHARSETS = re.compile(r"\x1b[()]0|\x0e")
_DEFAULT_SETTINGS = "\x1b[?6l\x1b[?7h\x1b[r\x1b[4l\x1b[20l\x1b(B\x1b)B\x0f"


class AvtEmulator:
    def __init__(self, cols: int, rows: int, scrollback: int) -> None:
        self.cols, self.rows = cols, rows
        self._scrollback = scrollback
        self._primary = self._shown = Vt(cols, rows, scrollback)

    def write(self, data: bytes) -> None:
        text = data.decode()
        if not text.isascii():
            text = _without_zero_width(text)
        if "58;" in text or "4:" in text:
            text = _FANCY_UNDERLINE.sub(_plain_underline, text)
        if "L" in text or "M" in text:
            text = _INSERT_OR_DELETE_ROWS.sub("\\g<0>\r", text)
        first, *others = text.split(_ERASE_SCROLLBACK)
        self._shown.feed_str(first)
        for following in others:
            if self._shown is self._primary and len(self._primary.lines()) > self.rows:
                self._primary = self._shown = self._copy(self._primary)
            self._shown.feed_str(following)

    def switch(self, alternate: bool) -> None:
        dump = self._shown.dump()
        settings = "".join(_DUMPED_SETTINGS.findall(dump) + _DUMPED_CHARSETS.findall(dump))
        self._shown = Vt(self.cols, self.rows, 0) if alternate else self._primary
        self._shown.feed_str(_DEFAULT_SETTINGS + settings + _last_pen(dump) + "\x1b[2J" * alternate)

    def set_link(self, link: str) -> None:
        """avt has no links."""

    def resize(self, cols: int, rows: int) -> None:
        self.cols, self.rows = cols, rows
        self._primary.resize(cols, rows)
        if self._shown is not self._primary:
            self._shown.resize(cols, rows)

    def cursor(self) -> CursorState:
        return self._cursor(self._shown)

    def row(self, y: int) -> Row:
        return _row(self._shown[y])

    def state(self) -> EmulatorState:
        primary = self._buffer(self._primary)
        history = paint_scrollback(map(_row, self._primary.lines()[: -self.rows]), primary.rows[0].cells[0])
        alternate = None if self._shown is self._primary else self._buffer(self._shown)
        dump = self._shown.dump()
        tab_stops = "\x1b[3g" * (_DUMPED_NO_TAB_STOPS in dump)
        tab_stops += "".join(f"\x1b[{column}G\x1bH" for column in _DUMPED_TAB_STOPS.findall(dump))
        charsets = "".join(_DUMPED_CHARSETS.findall(dump))
        return EmulatorState(history, primary, alternate, self.cursor(), tab_stops, charsets)

    def lines(self, history: int, *, join: bool) -> list[str]:
        lines = self._shown.lines()[-self.rows - history :] if history else self._shown.view()
        if not join:
            return [line.text for line in lines]
        unwrapper = TextUnwrapper()
        joined = [*map(unwrapper.push, lines), unwrapper.flush()]
        return [text for text in joined if text is not None]

    def compress(self) -> None:
        """avt cannot compress its scrollback."""

    def close(self) -> None:
        self._primary = self._shown = Vt(self.cols, self.rows, 0)

    def _copy(self, terminal: Vt) -> Vt:
        """A copy of the terminal, without its scrollback."""
        copy = Vt(self.cols, self.rows, self._scrollback)
        copy.feed_str(terminal.dump())
        return copy

    def _cursor(self, terminal: Vt) -> CursorState:
        x, y = terminal.cursor.col, terminal.cursor.row
        return CursorState(min(x, self.cols - 1), y, _last_pen(terminal.dump()), x >= self.cols)

    def _buffer(self, terminal: Vt) -> Buffer:
        copy = self._copy(terminal)
        copy.feed_str("\x1b8")
        return Buffer([_row(line) for line in terminal.view()], self._cursor(copy))


def _without_zero_width(text: str) -> str:
    """avt gives a combining mark a cell of its own, which shifts the rest of the row. Better to lose the mark."""
    marks = {char for char in set(text) if unicodedata.category(char) in _ZERO_WIDTH_CATEGORIES} - {_SOFT_HYPHEN}
    return unicodedata.normalize("NFC", text).translate(dict.fromkeys(map(ord, marks))) if marks else text


def _plain_underline(sgr: re.Match[str]) -> str:
    kept = []
    for parameter in _SGR_PARAMETER.findall(sgr[1]):
        if parameter.startswith("4:"):
            kept.append("24" if parameter == "4:0" else "4")
        elif not parameter.startswith("58"):
            kept.append(parameter)
    return f"\x1b[{';'.join(kept)}m" if kept else ""


def _last_pen(dump: str) -> str:
    # The dump writes a true colour as 38:2:r:g:b, where xterm.js expects a colour space before the r.
    parameters = _ANY_SGR.findall(dump)[-1].replace(":", ";")
    return f"\x1b[{parameters or 0}m"


def _pen(pen: Pen) -> str:
    if pen.is_default():
        return DEFAULT_PEN
    parameters = ["0", *(str(number) for name, number in _ATTRIBUTES.items() if getattr(pen, name))]
    for base, colour in ((38, pen.foreground), (48, pen.background)):
        if isinstance(colour, Color.RGB):
            parameters.append(sgr_colour(base, (colour[0], colour[1], colour[2])))
        elif isinstance(colour, Color.Indexed):
            parameters.append(sgr_colour(base, colour[0]))
    return f"\x1b[{';'.join(parameters)}m"


def _row(line: Line) -> Row:
    give_way()
    cells = []
    pen, sgr = Pen(), DEFAULT_PEN
    for cell in line.cells:
        if cell.pen != pen:
            pen, sgr = cell.pen, _pen(cell.pen)
        cells.append(Cell(cell.char if cell.width else "", sgr, cell.width))
    wraps = TextUnwrapper().push(line) is None
    # avt does not tell an erased cell from a space. Plain ones at the end of a row were most likely never written.
    end = len(cells)
    while end and cells[end - 1] == _SPACE:
        end -= 1
    return Row(cells[:end] + [_ERASED] * (len(cells) - end), wraps)

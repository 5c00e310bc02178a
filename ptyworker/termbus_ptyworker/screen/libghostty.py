"""The parts of libghostty-vt that pyghostty does not wrap. Only this file knows its C interface."""

from collections.abc import Callable
from typing import Any

from pyghostty import Terminal, ffi, lib
from pyghostty.core import check, init_sized

from termbus_ptyworker.screen.emulator import DEFAULT_PEN, Cell, CursorState, Row, sgr_colour
from termbus_ptyworker.screen.time_slices import give_way

_ATTRIBUTES = {
    "bold": "1",
    "faint": "2",
    "italic": "3",
    "blink": "5",
    "inverse": "7",
    "invisible": "8",
    "strikethrough": "9",
    "overline": "53",
}
# By GhosttyCellWide: narrow, wide, the right half, the gap before a wrap.
_WIDTHS = (1, 2, 0, 0)

Point = tuple[int, int]


class NativeTerminal:
    """Rows count from the top of the scrollback, except the cursor's."""

    def __init__(self, handle: Any) -> None:
        # pyghostty's constructor cannot adopt a handle, which a copy needs.
        self._terminal = Terminal.__new__(Terminal)
        self._terminal._t = handle
        self._handle = ffi.gc(handle[0], lib.ghostty_terminal_free)
        self._flag = ffi.new("bool*")

    @classmethod
    def create(cls, cols: int, rows: int) -> "NativeTerminal":
        handle = ffi.new("GhosttyTerminal*")
        check(lib.ghostty_terminal_new(ffi.NULL, handle, cols, rows), "creating a terminal")
        # Pruning by lines is seven times slower on short lines than pruning by bytes.
        check(lib.ghostty_terminal_set(handle[0], lib.GHOSTTY_TERMINAL_OPT_SCROLLBACK_MAX_LINES, ffi.NULL), "limit")
        return cls(handle)

    def copy(self, with_history: bool) -> "NativeTerminal":
        encoded = _allocated(lambda *out: lib.ghostty_snapshot_encode_alloc(self._handle, ffi.NULL, *out))
        decoder, handle = ffi.new("GhosttySnapshotDecoder*"), ffi.new("GhosttyTerminal*")
        check(lib.ghostty_snapshot_decoder_new_buf(ffi.NULL, decoder, encoded, len(encoded)), "copying a terminal")
        decode = lib.ghostty_snapshot_decoder_decode if with_history else lib.ghostty_snapshot_decoder_ready
        try:
            check(decode(decoder[0], handle), "copying a terminal")
        finally:
            lib.ghostty_snapshot_decoder_free(decoder[0])
        return NativeTerminal(handle)

    def close(self) -> None:
        if self._handle is not None:
            ffi.release(self._handle)
            # cffi refuses None, so a use after this is an exception and not a crash.
            self._handle = self._terminal._t = None

    def write(self, data: bytes) -> None:
        lib.ghostty_terminal_vt_write(self._handle, data, len(data))

    def resize(self, cols: int, rows: int) -> None:
        self._terminal.resize(cols, rows)

    def limit_scrollback(self, size: int) -> None:
        option = lib.GHOSTTY_TERMINAL_OPT_SCROLLBACK_MAX_BYTES
        check(lib.ghostty_terminal_set(self._handle, option, ffi.new("size_t*", size)), "limiting the scrollback")

    def compress(self) -> None:
        result = ffi.new("GhosttyTerminalCompressionResult*")
        lib.ghostty_terminal_compress(self._handle, lib.GHOSTTY_TERMINAL_COMPRESSION_MODE_FULL, result)

    def history_rows(self) -> int:
        return int(self._terminal.get("scrollback_rows", "size_t"))

    def wrap_pending(self) -> bool:
        lib.ghostty_terminal_get(self._handle, lib.GHOSTTY_TERMINAL_DATA_CURSOR_PENDING_WRAP, self._flag)
        return bool(self._flag[0])

    def cursor(self) -> CursorState:
        style = _new_style()
        check(lib.ghostty_terminal_get(self._handle, lib.GHOSTTY_TERMINAL_DATA_CURSOR_STYLE, style), "reading the pen")
        x, y = self._terminal.cursor
        return CursorState(x, y, _pen(style), self.wrap_pending())

    def rows(self, numbers: range, cols: int) -> list[Row]:
        raw_cell = ffi.new("GhosttyCell*")
        # Cells are cached by their bits. Those hold a style's number, which is valid only within one page of memory.
        pages: dict[Any, dict[int, Cell]] = {}
        rows = []
        for y in numbers:
            give_way()
            ref = self._terminal.ref(0, y, "screen")
            known = pages.setdefault(ref.node, {})
            cells = []
            for ref.x in range(cols):
                lib.ghostty_grid_ref_cell(ref, raw_cell)
                cell = known.get(raw_cell[0])
                if cell is None:
                    cell = _cell(ref, raw_cell[0])
                    # Links and combining marks are stored outside of those bits.
                    if len(cell.text) <= 1 and not cell.link:
                        known[raw_cell[0]] = cell
                cells.append(cell)
            rows.append(Row(cells, self.wraps(y)))
        return rows

    def wraps(self, y: int) -> bool:
        raw_row = ffi.new("GhosttyRow*")
        lib.ghostty_grid_ref_row(self._terminal.ref(0, y, "screen"), raw_row)
        lib.ghostty_row_get(raw_row[0], lib.GHOSTTY_ROW_DATA_WRAP, self._flag)
        return bool(self._flag[0])

    def text(self, first: Point, last: Point, *, join: bool = False) -> str:
        """A line for each row, or with `join` for all the rows that it wraps over. Blank last ones are left out."""
        options = _format_options()
        options.unwrap = join
        options.emit = lib.GHOSTTY_FORMATTER_FORMAT_PLAIN
        return self._format(options, first, last)

    def styled_text(self, first: Point, last: Point) -> str:
        """`text` with SGR sequences, and with wrapped rows joined."""
        options = _format_options()
        options.unwrap = True
        return self._format(options, first, last)

    def tab_stops(self) -> str:
        options = _format_options()
        options.extra.tabstops = True
        # The formatter gives settings only along with some text, here that of the first cell.
        return self._format(options).removesuffix(self._format(_format_options()))

    def print_settings(self) -> str:
        options = _format_options()
        options.extra.screen.charsets = options.extra.screen.hyperlink = True
        return self._format(options).removeprefix(self._format(_format_options()))

    def _format(self, options: Any, first: Point = (0, 0), last: Point = (0, 0)) -> str:
        selection = init_sized("GhosttySelection")
        selection.start = self._terminal.ref(*first, "screen")[0]
        selection.end = self._terminal.ref(*last, "screen")[0]
        options.selection = selection
        formatter = ffi.new("GhosttyFormatter*")
        check(lib.ghostty_formatter_terminal_new(ffi.NULL, formatter, self._handle, options[0]), "formatting")
        try:
            text = _allocated(lambda *out: lib.ghostty_formatter_format_alloc(formatter[0], ffi.NULL, *out))
        finally:
            lib.ghostty_formatter_free(formatter[0])
        return text.decode(errors="replace")


def _format_options() -> Any:
    options = init_sized("GhosttyFormatterTerminalOptions")
    options.emit = lib.GHOSTTY_FORMATTER_FORMAT_VT
    return options


def _allocated(call: Callable[..., int]) -> bytes:
    pointer, size = ffi.new("uint8_t**"), ffi.new("size_t*")
    check(call(pointer, size), "reading a terminal")
    try:
        return bytes(ffi.buffer(pointer[0], size[0])) if size[0] else b""
    finally:
        lib.ghostty_free(ffi.NULL, pointer[0], size[0])


def _new_style() -> Any:
    return ffi.new("GhosttyStyle*", {"size": ffi.sizeof("GhosttyStyle")})


def _pen(style: Any) -> str:
    if lib.ghostty_style_is_default(style):
        return DEFAULT_PEN
    parameters = ["0", *(number for name, number in _ATTRIBUTES.items() if getattr(style, name))]
    if style.underline:
        parameters.append("4" if style.underline == 1 else f"4:{style.underline}")
    for base, colour in ((38, style.fg_color), (48, style.bg_color), (58, style.underline_color)):
        if colour.tag == lib.GHOSTTY_STYLE_COLOR_RGB:
            rgb = colour.value.rgb
            parameters.append(sgr_colour(base, (rgb.r, rgb.g, rgb.b)))
        elif colour.tag == lib.GHOSTTY_STYLE_COLOR_PALETTE:
            parameters.append(sgr_colour(base, colour.value.palette))
    return f"\x1b[{';'.join(parameters)}m"


def _cell(ref: Any, bits: int) -> Cell:
    content = _field(bits, lib.GHOSTTY_CELL_DATA_CONTENT_TAG, "int*")[0]
    if content == lib.GHOSTTY_CELL_CONTENT_BG_COLOR_PALETTE:
        index = _field(bits, lib.GHOSTTY_CELL_DATA_COLOR_PALETTE, "uint8_t*")[0]
        return Cell("", f"\x1b[0;{sgr_colour(48, index)}m", 1)
    if content == lib.GHOSTTY_CELL_CONTENT_BG_COLOR_RGB:
        rgb = _field(bits, lib.GHOSTTY_CELL_DATA_COLOR_RGB, "GhosttyColorRgb*")
        return Cell("", f"\x1b[0;{sgr_colour(48, (rgb.r, rgb.g, rgb.b))}m", 1)
    style = _new_style()
    lib.ghostty_grid_ref_style(ref, style)
    text = "".join(map(chr, _array(lib.ghostty_grid_ref_graphemes, ref, "uint32_t[]")))
    link = bytes(_array(lib.ghostty_grid_ref_hyperlink_uri, ref, "uint8_t[]")).decode(errors="replace")
    return Cell(text, _pen(style), _WIDTHS[_field(bits, lib.GHOSTTY_CELL_DATA_WIDE, "int*")[0]], link)


def _field(bits: int, key: int, pointer_type: str) -> Any:
    value = ffi.new(pointer_type)
    check(lib.ghostty_cell_get(bits, key, value), "reading a cell")
    return value


def _array(read: Callable[..., int], ref: Any, array_type: str) -> list[int]:
    size = ffi.new("size_t*")
    read(ref, ffi.NULL, 0, size)
    if not size[0]:
        return []
    values = ffi.new(array_type, size[0])
    read(ref, values, size[0], size)
    return list(values)

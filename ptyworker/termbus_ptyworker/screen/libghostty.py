"""What pyghostty does not wrap of libghostty-vt. Only this file and libghostty_cells.py know its C interface."""

from collections.abc import Callable
from typing import Any

from pyghostty import Terminal, ffi, lib
from pyghostty.core import check, init_sized

from termbus_ptyworker.screen.emulator import CursorState, Row
from termbus_ptyworker.screen.libghostty_cells import CellReader, new_style, pen_of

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
        style = new_style()
        check(lib.ghostty_terminal_get(self._handle, lib.GHOSTTY_TERMINAL_DATA_CURSOR_STYLE, style), "reading the pen")
        x, y = self._terminal.cursor
        return CursorState(x, y, pen_of(style), self.wrap_pending())

    def set_link(self, link: str) -> None:
        # ghostty does not give a link's parameters back, so they are stored as a part of its address. The open link is
        # closed first, since one that is too long is ignored.
        self.write(f"\x1b]8;;\x1b\\\x1b]8;;{link}\x1b\\".encode())

    def reader(self, cols: int) -> CellReader:
        return CellReader(self._handle, cols)

    def rows(self, numbers: range, cols: int) -> list[Row]:
        return list(map(self.reader(cols).row, numbers))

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
        settings = self._format(options).removeprefix(self._format(_format_options()))
        # The stored address starts with the link's parameters.
        return settings.replace("\x1b]8;;", "\x1b]8;")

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

"""Reads cells through libghostty-vt's C interface.

A call into C costs about a microsecond, and a scrollback has 400,000 cells. So a row is fetched whole, as a 64-bit word
for each cell, and only a word that is new is decoded.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cache
from typing import Any, NamedTuple

from pyghostty import ffi, lib
from pyghostty._ffi import union_fn
from pyghostty.core import check

from termbus_ptyworker.screen.emulator import DEFAULT_PEN, Cell, Row, sgr_colour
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

# The layout of a cell's word, as `ghostty_type_json` gives it, and a test checks. From the lowest bit: the kind of
# content (2 bits), the content (24), the style's number (16), the width (2), protected (1) and linked (1).
_CELL_BYTES = 8
_EMPTY_CELL = bytes(_CELL_BYTES)
_HAS_MARKS, _CONTENT_KIND = 1, 3
_STYLE_SHIFT, _STYLE_BITS = 26, 0xFFFF
_WIDTH_SHIFT = 42
_PROTECTED, _LINKED = 1 << 44, 1 << 45
# What a word's first byte is if it holds text, and its sixth if it has no flag but its width.
_TEXT_KINDS = bytes(byte for byte in range(256) if not byte & 2)
_ONLY_WIDTHS = bytes([0, 4, 8, 12])
_GAP_AFTER_STYLE = re.compile(rb"(?:.{8})*?...(?![\0-\3]\0).{5}\0{8}", re.DOTALL)
# ghostty ignores an OSC 8 that is longer.
_MAX_LINK_BYTES = 2048

# cffi cannot pass a union by value. pyghostty's struct has the layout of both of these functions' unions.
_grid_ref = union_fn("ghostty_terminal_grid_ref", "GhosttyResult(*)(GhosttyTerminal, GhosttyPointS, GhosttyGridRef*)")
_scroll_viewport = union_fn("ghostty_terminal_scroll_viewport", "void(*)(GhosttyTerminal, GhosttyPointS)")


class RawRow(NamedTuple):
    y: int
    words: bytes
    """Without the zeros at its end."""
    wraps: bool

    @property
    def only_text(self) -> bool:
        """Whether it has no link, protected cell or erased background, and no empty cell straight after a style."""
        words = self.words
        if words[5::_CELL_BYTES].translate(None, _ONLY_WIDTHS) or words[::_CELL_BYTES].translate(None, _TEXT_KINDS):
            return False
        return _EMPTY_CELL not in words or not _GAP_AFTER_STYLE.match(words)

    def word(self, x: int) -> int:
        return int.from_bytes(self.words[x * _CELL_BYTES : (x + 1) * _CELL_BYTES], "little")

    def width(self, x: int) -> int:
        return _WIDTHS[self.word(x) >> _WIDTH_SHIFT & 3]


class _Page(NamedTuple):
    """What has been decoded in one page of memory. A style's number means something else in the next."""

    cells: dict[int, Cell]
    linked: dict[tuple[int, bytes], Cell]
    pens: dict[int, str]


class CellReader:
    """It is valid until the terminal is next written to. Rows count from the top of the scrollback."""

    def __init__(self, handle: Any, cols: int) -> None:
        self._handle = handle
        self._cols = cols
        self._pages: dict[Any, _Page] = {}
        self._point = ffi.new("GhosttyPointS*", {"tag": lib.GHOSTTY_POINT_TAG_SCREEN})
        self._ref = ffi.new("GhosttyGridRef*", {"size": ffi.sizeof("GhosttyGridRef")})
        self._link, self._size = ffi.new("uint8_t[]", _MAX_LINK_BYTES), ffi.new("size_t*")

    def row(self, y: int) -> Row:
        """One row, for which this is quicker than `raw_rows`."""
        ref, words, row = self._seek(y), ffi.new("GhosttyCell[]", self._cols), ffi.new("GhosttyRow*")
        for ref.x in range(self._cols):
            lib.ghostty_grid_ref_cell(ref, words + ref.x)
        lib.ghostty_grid_ref_row(ref, row)
        return Row(self._cells(y, list(words)), _wraps(row[0]))

    def raw_rows(self, numbers: range) -> list[RawRow]:
        """They must be in the scrollback."""
        rows: list[RawRow] = []
        with ExitStack() as stack:
            state, iterator = ffi.new("GhosttyRenderState*"), ffi.new("GhosttyRenderStateRowIterator*")
            check(lib.ghostty_render_state_new(ffi.NULL, state), "reading rows")
            stack.callback(lib.ghostty_render_state_free, state[0])
            check(lib.ghostty_render_state_row_iterator_new(ffi.NULL, iterator), "reading rows")
            stack.callback(lib.ghostty_render_state_row_iterator_free, iterator[0])
            stack.callback(self._scroll, lib.GHOSTTY_SCROLL_VIEWPORT_BOTTOM, 0)
            # Whole rows can be had only from the viewport, so that is scrolled over them.
            while len(rows) < len(numbers):
                give_way()
                self._scroll(lib.GHOSTTY_SCROLL_VIEWPORT_ROW, numbers[len(rows)])
                check(lib.ghostty_render_state_update(state[0], self._handle), "reading rows")
                lib.ghostty_render_state_get(state[0], lib.GHOSTTY_RENDER_STATE_DATA_ROW_ITERATOR, iterator)
                rows += _viewport(iterator[0], numbers[len(rows) :])
        return rows

    def decode(self, row: RawRow) -> Row:
        words = memoryview(row.words.ljust(self._cols * _CELL_BYTES, b"\0")).cast("Q")
        return Row(self._cells(row.y, words.tolist()), row.wraps)

    def starts_with_background(self, row: RawRow) -> bool:
        if not row.word(0) >> _STYLE_SHIFT & _STYLE_BITS:
            return False
        lib.ghostty_grid_ref_style(self._seek(row.y), style := new_style())
        return bool(style.bg_color.tag != lib.GHOSTTY_STYLE_COLOR_NONE)

    def _scroll(self, tag: int, row: int) -> None:
        target = ffi.new("GhosttyPointS*", {"tag": tag})
        ffi.cast("size_t*", ffi.addressof(target, "value"))[0] = row
        _scroll_viewport(self._handle, target[0])

    def _seek(self, y: int) -> Any:
        self._point.value.y = y
        check(_grid_ref(self._handle, self._point[0], self._ref), "finding a row")
        return self._ref

    def _cells(self, y: int, words: Sequence[int]) -> list[Cell]:
        give_way()
        ref = self._seek(y)
        page = self._pages.get(ref.node) or self._pages.setdefault(ref.node, _Page({}, {}, {}))
        try:
            return list(map(page.cells.__getitem__, words))
        except KeyError:
            return [page.cells.get(word) or self._new_cell(page, x, word) for x, word in enumerate(words)]

    def _new_cell(self, page: _Page, x: int, word: int) -> Cell:
        # Links and combining marks are stored outside of the word.
        ref, link = self._ref, b""
        ref.x = x
        if word & _LINKED:
            check(lib.ghostty_grid_ref_hyperlink_uri(ref, self._link, _MAX_LINK_BYTES, self._size), "reading a link")
            link = ffi.buffer(self._link, self._size[0])[:]
            if cell := page.linked.get((word, link)):
                return cell
        cell = _decode(ref, word, link.decode(errors="replace"), page.pens)
        if word & _CONTENT_KIND != _HAS_MARKS:
            if link:
                page.linked[word, link] = cell
            else:
                page.cells[word] = cell
        return cell


def _viewport(iterator: Any, numbers: range) -> Iterator[RawRow]:
    wanted = [lib.GHOSTTY_RENDER_STATE_ROW_DATA_RAW, lib.GHOSTTY_RENDER_STATE_ROW_DATA_CELLS_RAW]
    keys = ffi.new("GhosttyRenderStateRowData[]", wanted)
    row, cells = ffi.new("GhosttyRow*"), ffi.new("GhosttyCellsView*")
    values, wrap_bit = ffi.new("void*[]", [row, cells]), _wrap_bit()
    for y in numbers:
        if not lib.ghostty_render_state_row_iterator_next(iterator):
            return
        check(lib.ghostty_render_state_row_get_multi(iterator, 2, keys, values, ffi.NULL), "reading a row")
        yield RawRow(y, ffi.buffer(cells.ptr, cells.len * _CELL_BYTES)[:].rstrip(b"\0"), bool(row[0] & wrap_bit))


def _wraps(row: int) -> bool:
    flag = ffi.new("bool*")
    lib.ghostty_row_get(row, lib.GHOSTTY_ROW_DATA_WRAP, flag)
    return bool(flag[0])


@cache
def _wrap_bit() -> int:
    """A row's layout is not published. Finding the bit once saves a call for each row."""
    return next(1 << bit for bit in range(64) if _wraps(1 << bit))


def new_style() -> Any:
    return ffi.new("GhosttyStyle*", {"size": ffi.sizeof("GhosttyStyle")})


def pen_of(style: Any) -> str:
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


def _decode(ref: Any, bits: int, link: str, pens: dict[int, str]) -> Cell:
    content = bits & _CONTENT_KIND
    if content == lib.GHOSTTY_CELL_CONTENT_BG_COLOR_PALETTE:
        index = _field(bits, lib.GHOSTTY_CELL_DATA_COLOR_PALETTE, "uint8_t*")[0]
        return Cell("", f"\x1b[0;{sgr_colour(48, index)}m", 1)
    if content == lib.GHOSTTY_CELL_CONTENT_BG_COLOR_RGB:
        rgb = _field(bits, lib.GHOSTTY_CELL_DATA_COLOR_RGB, "GhosttyColorRgb*")
        return Cell("", f"\x1b[0;{sgr_colour(48, (rgb.r, rgb.g, rgb.b))}m", 1)
    if (number := bits >> _STYLE_SHIFT & _STYLE_BITS) not in pens:
        lib.ghostty_grid_ref_style(ref, style := new_style())
        pens[number] = pen_of(style)
    text = _text_with_marks(ref) if content == _HAS_MARKS else chr(bits >> 2 & 0x1FFFFF).strip("\0")
    return Cell(text, pens[number], _WIDTHS[bits >> _WIDTH_SHIFT & 3], link, bool(bits & _PROTECTED))


def _field(bits: int, key: int, pointer_type: str) -> Any:
    value = ffi.new(pointer_type)
    check(lib.ghostty_cell_get(bits, key, value), "reading a cell")
    return value


def _text_with_marks(ref: Any) -> str:
    size = ffi.new("size_t*")
    lib.ghostty_grid_ref_graphemes(ref, ffi.NULL, 0, size)
    points = ffi.new("uint32_t[]", size[0])
    lib.ghostty_grid_ref_graphemes(ref, points, size[0], size)
    return "".join(map(chr, points))

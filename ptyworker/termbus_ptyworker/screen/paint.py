"""Turns cells and a cursor back into output."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter

from termbus_ptyworker.screen.emulator import DEFAULT_PEN, Cell, CursorState, Row
from termbus_ptyworker.screen.time_slices import give_way

# From this code point up, terminals disagree on widths, so the cursor's column is set again after each character.
_DISPUTED_WIDTHS = "\u2600"
_PROTECT, _UNPROTECT = '\x1b[1"q', '\x1b[0"q'
_SPACE = Row([Cell(" ", DEFAULT_PEN, 1)], False)
_WIDE_SPACE = Row([Cell("\u3000", DEFAULT_PEN, 2), Cell("", DEFAULT_PEN, 0)], False)
_TEXT, _ALL_BUT_TEXT = itemgetter(0), itemgetter(slice(1, None))


def wrapped_lines(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """Groups rows into the lines that wrap over them.

    A row that starts with an empty cell starts a line: it has been erased, which in xterm.js undoes the wrap.
    """
    line: list[Row] = []
    for row in rows:
        if line and not (line[-1].wraps and row.cells[0].text):
            yield line
            line = []
        line.append(row)
    if line:
        yield line


def paint_scrollback(rows: Iterable[Row], below: Cell) -> str:
    """Prints rows and stops in the one after them, whose first cell is `below`. Only the end of a line is a CRLF."""
    parts, runs_on = [], False
    for line in wrapped_lines(rows):
        parts += [paint_line(line), "\r\n"]
        runs_on = line[-1].wraps and bool(below.text)
    if runs_on:
        # Printing past the margin is the only way to mark a row as wrapped. What is printed there is erased again.
        parts[-2:] = [paint_line([*line, _WIDE_SPACE if below.width == 2 else _SPACE]), "\x1b[1K\r"]
    return "".join(parts)


def paint_line(rows: Sequence[Row]) -> str:
    """Paints empty rows from the first column. Each but the last is printed up to the margin, and so wraps."""
    parts = []
    pen, link = DEFAULT_PEN, ""
    for y, row in enumerate(rows):
        give_way()
        cols, wraps = len(row.cells), y + 1 < len(rows)
        for cell, text, start, end in _spans(row.cells):
            if not cell.width and wraps and rows[y + 1].cells[0].width == 2:
                continue  # The wide character that follows leaves this gap by itself.
            if cell.pen != pen:
                parts.append(pen := cell.pen)
            if cell.link != link:
                parts.append(_link(link := cell.link))
            # Narrowing a screen can leave half of a wide character in the last column.
            if text and end <= cols:
                parts.append(_PROTECT + text + _UNPROTECT if cell.protected else text)
                if text >= _DISPUTED_WIDTHS and end < cols:
                    parts.append(f"\x1b[{end + 1}G")
            elif wraps and end >= cols:
                parts.append(" " * (cols - start))
            else:
                # A row that scrolls in as the line wraps is not empty: it has the background of that moment's pen.
                if pen != DEFAULT_PEN or y:
                    parts.append(f"\x1b[{end - start}X")
                if end < cols:
                    parts.append(f"\x1b[{end + 1}G")
    return "".join(parts) + (DEFAULT_PEN if pen != DEFAULT_PEN else "") + (_link("") if link else "")


def _spans(cells: list[Cell]) -> Iterator[tuple[Cell, str, int, int]]:
    """Neighbours that can be painted at once: one of them, the text of all, and the columns that they cover."""
    end = 0
    for _, alike in groupby(cells, _ALL_BUT_TEXT):
        for _, neighbours in groupby(map(_TEXT, alike), bool):
            texts = list(neighbours)
            start, end = end, end + len(texts)
            cell, text = cells[end - 1], "".join(texts)
            if not cell.width:
                start += bool(start) and cells[start - 1].width == 2
                if start < end:
                    yield cell, "", start, end
            elif text.isascii() or max(text) < _DISPUTED_WIDTHS:
                yield cell, text, start, start + len(texts) * cell.width
            else:
                for character, same in groupby(texts):
                    count = len(list(same))
                    yield cell, character * count, start, (start := start + count * cell.width)


def place_cursor(cursor: CursorState, cells: list[Cell], origin_row: int) -> str:
    """Output that puts the cursor in place. Where it can, it reprints the character before it, from its row's `cells`.

    That restores a pending wrap, and lets a combining mark or a repeat that comes next find its character.
    """
    row = max(cursor.y - origin_row, 0) + 1
    end = cursor.x + cursor.wrap_pending if cells else 0
    start = end - 2 if end > 1 and cells[end - 2].width == 2 else end - 1
    if start >= 0 and ((cell := cells[start]).text or cursor.wrap_pending) and start + cell.width == end:
        text = _link(cell.link) + cell.text + _link("") if cell.link else cell.text or " "
        text = _PROTECT + text + _UNPROTECT if cell.protected else text
        if cell.pen == cursor.pen:
            return f"\x1b[{row};{start + 1}H{cell.pen}{text}"
        if cursor.wrap_pending:
            return f"\x1b[{row};{start + 1}H{cell.pen}{text}{cursor.pen}"
    return f"\x1b[{row};{cursor.x + 1}H{cursor.pen}"


def _link(link: str) -> str:
    return f"\x1b]8;{link or ';'}\x1b\\"

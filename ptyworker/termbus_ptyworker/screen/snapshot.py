"""Turns a screen's state into the escape sequences that rebuild it in xterm.js."""

from itertools import groupby

from termbus_ptyworker.screen import palette
from termbus_ptyworker.screen.emulator import PLAIN, Buffer, Cell, Cursor, Picture, Row
from termbus_ptyworker.screen.interpreter import Interpreter

# Cancels a half-read sequence, resets, and then undoes what xterm.js's reset leaves alone.
_RESET = "\x18\x1bc\x1b[?25h\x1b[20l" + palette.RESET
# Printing past the margin is the only way to mark a row as wrapped. This prints there, and erases what it printed.
WRAP = PLAIN + " \x1b[1K"
# From here up, a viewer other than the page may disagree about a character's width.
_DISPUTED_WIDTHS = "\u2600"


def rebuild(picture: Picture, state: Interpreter) -> str:
    parts = [_RESET, state.palette.replay()]
    parts += [_title(title) + "\x1b[22;2t" for title in state.stacked_titles]
    parts.append(_title(state.title))
    if picture.history:
        parts.append(picture.history + "\r\n" * (len(picture.primary.rows) - 1))
    parts.append(_paint(picture.primary))
    if picture.alternate:
        # This saves the cursor, which `_paint` has left at the saved place.
        parts += ["\x1b[?1049h", PLAIN, "\x1b[2J", _paint(picture.alternate)]
    parts += ["\x1b7", picture.tab_stops, state.modes.replay()]
    rows = (picture.alternate or picture.primary).rows
    parts.append(_place(picture.cursor, rows[picture.cursor.y].cells, state.modes.origin_row))
    parts += [state.modes.replay_ansi(), picture.printing]
    return "".join(parts)


def _title(title: str) -> str:
    return f"\x1b]2;{title}\x1b\\"


def _link(address: str) -> str:
    return f"\x1b]8;;{address}\x1b\\"


def _paint(buffer: Buffer) -> str:
    parts = []
    for y, row in enumerate(buffer.rows):
        wraps = row.wraps and y + 1 < len(buffer.rows) and bool(buffer.rows[y + 1].cells[0].text)
        parts.append(f"\x1b[{y + 1}H{paint_row(Row(row.cells, wraps))}{WRAP if wraps else ''}")
    saved = buffer.saved
    return "".join(parts) + f"\x1b[{saved.y + 1};{saved.x + 1}H{saved.pen}"


def paint_row(row: Row) -> str:
    """Paints an empty row from its first column. A row that wraps is printed up to the margin."""
    cols = len(row.cells)
    parts = []
    pen, link, end = PLAIN, "", 0
    for cell, run in groupby(row.cells):
        count = len(list(run))
        start, end = end, end + count
        if not cell.width and start and row.cells[start - 1].width == 2:
            start, count = start + 1, count - 1
        if not count:
            continue
        if cell.pen != pen:
            parts.append(pen := cell.pen)
        if cell.link != link:
            parts.append(_link(link := cell.link))
        # Narrowing a screen can leave half of a wide character in the last column.
        if cell.text and start + cell.width <= cols:
            after = start + cell.width * count
            parts.append(cell.text * count)
            if cell.text >= _DISPUTED_WIDTHS and after < cols:
                parts.append(f"\x1b[{after + 1}G")
        elif row.wraps and end == cols:
            parts.append(" " * count)
        else:
            parts.append((f"\x1b[{count}X" if pen != PLAIN else "") + (f"\x1b[{end + 1}G" if end < cols else ""))
    return "".join(parts) + (PLAIN if pen != PLAIN else "") + (_link("") if link else "")


def _place(cursor: Cursor, cells: list[Cell], origin_row: int) -> str:
    """Puts the cursor in place, if it can by printing the character before it again.

    That restores a pending wrap, and lets a combining mark or a repeat that comes next find its character.
    """
    row = max(cursor.y - origin_row, 0) + 1
    end = cursor.x + cursor.wrap_pending
    start = end - 2 if end > 1 and cells[end - 2].width == 2 else end - 1
    cell = cells[start]
    if start >= 0 and cell.text and start + cell.width == end:
        text = _link(cell.link) + cell.text + _link("") if cell.link else cell.text
        if cell.pen == cursor.pen:
            return f"\x1b[{row};{start + 1}H{cell.pen}{text}"
        if cursor.wrap_pending:
            return f"\x1b[{row};{start + 1}H{cell.pen}{text}{cursor.pen}"
    return f"\x1b[{row};{cursor.x + 1}H{cursor.pen}"

"""Turns ghostty's scrollback into output.

Its own formatter is many times faster than painting cells in Python. But it leaves out links and rows without text, and
gives an empty cell the style of the text before it. So it gets only the stretches of lines that it prints exactly,
which in most scrollbacks is all of them.
"""

from collections.abc import Iterator
from itertools import groupby, pairwise

from termbus_ptyworker.screen.emulator import DEFAULT_PEN, Cell
from termbus_ptyworker.screen.libghostty import NativeTerminal
from termbus_ptyworker.screen.libghostty_cells import CellReader, RawRow
from termbus_ptyworker.screen.paint import paint_scrollback

# Painting fewer rows than this is quicker than setting up the formatter.
_MIN_FORMATTED_ROWS = 4
_EMPTY = Cell("", DEFAULT_PEN, 1)


def read_scrollback(terminal: NativeTerminal, limit: int, cols: int) -> str:
    """Prints its last `limit` rows, and stops in the row after them."""
    end, reader = terminal.history_rows(), terminal.reader(cols)
    lines = _lines(reader.raw_rows(range(max(0, end - limit), end)))
    parts = []
    for exact, stretch in groupby(lines, lambda line: _formats_exactly(line, reader, cols)):
        rows = [row for line in stretch for row in line]
        if exact and len(rows) >= _MIN_FORMATTED_ROWS:
            parts.append(_format(terminal, rows, cols))
        else:
            below = reader.row(end).cells[0] if rows[-1].wraps else _EMPTY
            parts.append(paint_scrollback(map(reader.decode, rows), below))
    return "".join(parts)


def _lines(rows: list[RawRow]) -> Iterator[list[RawRow]]:
    start = 0
    for end, row in enumerate(rows, 1):
        if not row.wraps or end == len(rows):
            yield rows[start:end]
            start = end


def _formats_exactly(line: list[RawRow], reader: CellReader, cols: int) -> bool:
    last = line[-1]
    if last.wraps or not last.only_text:
        return False
    if len(line) == 1:
        return True
    # The last row would take the background of its first character, as it scrolls in.
    if reader.starts_with_background(last):
        return False
    return all(row.only_text and _wraps_by_itself(row, below, cols) for row, below in pairwise(line))


def _wraps_by_itself(row: RawRow, below: RawRow, cols: int) -> bool:
    """Whether printing the text of both rows in one go breaks it in the same place."""
    ends_in_gap = row.width(cols - 1) == 0 and row.width(cols - 2) != 2
    return bool(row.word(cols - 1) and below.word(0)) and (not ends_in_gap or below.width(0) == 2)


def _format(terminal: NativeTerminal, rows: list[RawRow], cols: int) -> str:
    # The formatter leaves out blank rows at the end.
    last = next((row for row in reversed(rows) if row.words), rows[0])
    return terminal.styled_text((0, rows[0].y), (cols - 1, last.y)) + DEFAULT_PEN + "\r\n" * (rows[-1].y - last.y + 1)

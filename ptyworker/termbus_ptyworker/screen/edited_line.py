"""Keeps a resize from rewrapping the line that a shell is editing.

The shell goes up by as many rows as that line had before the resize, and draws it again. If the line now has fewer,
that overwrites the output above it; if more, some of it is shown twice. So xterm.js leaves the cursor's line alone too.
"""

from termbus_ptyworker.screen.emulator import DEFAULT_PEN, Emulator


def cut_edited_line(emulator: Emulator, cols: int) -> None:
    """Make each row of the cursor's line a line of its own, of at most `cols` columns. It also resets the margins."""
    cursor = emulator.cursor()
    first = last = cursor.y
    while first and emulator.row(first - 1).wraps:
        first -= 1
    while last < emulator.rows - 1 and emulator.row(last).wraps:
        last += 1
    # Erasing the end of a row is what ends its wrap. So a row that fits has its last cell erased, and printed again.
    column = min(cols + 1, emulator.cols)
    parts = ["\x1b[r"]
    for y in range(first, last + 1):
        parts.append(f"\x1b[{y + 1};{column}H{DEFAULT_PEN}\x1b[K")
        if column <= cols and (cell := emulator.row(y).cells[-1]).width == 1:
            parts.append(cell.pen + cell.text)
    parts.append(f"\x1b[{cursor.y + 1};{min(cursor.x + 1, cols)}H{cursor.pen}")
    emulator.write("".join(parts).encode())

"""What a screen needs from an emulator: the cells and the cursor. All other state is kept outside it."""

from typing import NamedTuple, Protocol

# A pen is the colours and attributes that text is printed with, written as an SGR sequence.
DEFAULT_PEN = "\x1b[0m"


class Cell(NamedTuple):
    text: str  # empty if the cell was erased or never written
    pen: str  # an SGR sequence that sets every attribute
    width: int  # 0 for the right half of a wide character, and for the gap that one leaves when it wraps
    link: str = ""  # the parameters and the address of an OSC 8 link, with a semicolon between them
    protected: bool = False  # from selective erasure, by DECSCA


class Row(NamedTuple):
    cells: list[Cell]
    wraps: bool


class CursorState(NamedTuple):
    x: int
    y: int
    pen: str
    # The last column has been written, and the next character goes on the next row.
    wrap_pending: bool = False


class Buffer(NamedTuple):
    rows: list[Row]
    saved: CursorState


class EmulatorState(NamedTuple):
    """All that a snapshot needs from an emulator. Its strings are output that restores a part of the state."""

    # Prints the scrollback from the top of an empty screen, and stops in the row after it.
    history: str
    primary: Buffer
    alternate: Buffer | None
    cursor: CursorState
    # Sets the tab stops, and may move the cursor.
    tab_stops: str
    # Sets what changes the way that text is printed: character sets and the open link.
    print_settings: str


class Emulator(Protocol):
    cols: int
    rows: int

    def write(self, data: bytes) -> None:
        """Takes valid UTF-8 with whole sequences, of the kinds that xterm.js draws with."""

    def switch(self, alternate: bool) -> None:
        """Changes to the other buffer, taking the cursor along. The alternate one always starts empty."""

    def set_link(self, link: str) -> None:
        """Sets the `link` of the cells that are printed from now on."""

    def resize(self, cols: int, rows: int) -> None: ...

    def cursor(self) -> CursorState: ...

    def row(self, y: int) -> Row: ...

    def state(self) -> EmulatorState: ...

    def lines(self, history: int, *, join: bool) -> list[str]:
        """The text of every visible row, after up to `history` rows of scrollback. `join` undoes wrapping."""

    def compress(self) -> None: ...

    def close(self) -> None: ...


def sgr_colour(base: int, colour: int | tuple[int, int, int]) -> str:
    """SGR parameters for a palette index or an RGB colour. `base` is 38 (text), 48 (background) or 58 (underline)."""
    if isinstance(colour, tuple):
        return "{};2;{};{};{}".format(base, *colour)
    if colour > 15 or base == 58:
        return f"{base};5;{colour}"
    return str(base - 8 + colour if colour < 8 else base + 44 + colour)

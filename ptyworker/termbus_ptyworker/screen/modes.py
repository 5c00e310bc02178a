"""Modes, margins and the cursor's shape, with the meanings that xterm.js 6.0 gives them."""

from termbus_contracts.escapes.keyboard import KeyboardModes

APPLICATION_CURSOR = 1
ORIGIN = 6
AUTOWRAP = 7
CURSOR_BLINK = 12
CURSOR_VISIBLE = 25
REVERSE_WRAP = 45
APPLICATION_KEYPAD = 66
SAVE_CURSOR = 1048
ALTERNATE_WITH_CURSOR = 1049
BRACKETED_PASTE = 2004
ALTERNATE = (47, 1047, ALTERNATE_WITH_CURSOR)
# The two ANSI modes. The rest are DEC's.
INSERT = 4
NEWLINE = 20

_FOCUS, BRACKETED_PASTE, _SYNCHRONIZED = 1004, 2004, 2026
_DEFAULTS = frozenset({AUTOWRAP, CURSOR_VISIBLE})
# Setting or resetting one of a group resets the others.
_MOUSE_PROTOCOLS = frozenset({9, 1000, 1002, 1003})
_MOUSE_ENCODINGS = frozenset({1006, 1016})
_SOFTLY_RESET = frozenset(
    {APPLICATION_CURSOR, ORIGIN, REVERSE_WRAP, APPLICATION_KEYPAD, _FOCUS, BRACKETED_PASTE, _SYNCHRONIZED, *_DEFAULTS}
)
_KNOWN = _SOFTLY_RESET | _MOUSE_PROTOCOLS | _MOUSE_ENCODINGS | {CURSOR_BLINK}

# The answers to DECRQM.
_UNKNOWN, _SET, _RESET, _ALWAYS_SET, _ALWAYS_RESET = range(5)
_FIXED_DEC = {8: _ALWAYS_SET, 67: _ALWAYS_RESET, 1005: _ALWAYS_RESET, 1015: _ALWAYS_RESET, SAVE_CURSOR: _SET}
_FIXED_ANSI = {2: _ALWAYS_RESET, 12: _ALWAYS_SET}

# The first and last row that scroll, from 1. None is the whole screen.
Margins = tuple[int, int] | None


def set_margins(margins: Margins) -> str:
    return "\x1b[{};{}r".format(*margins) if margins else "\x1b[r"


class Modes:
    def __init__(self) -> None:
        self.dec = set(_DEFAULTS)
        self.ansi: set[int] = set()
        self.alternate = False
        self.margins: Margins = None
        # Each buffer has its own margins. These are the primary buffer's, while the alternate one is shown.
        self.hidden_margins: Margins = None
        # The parameter of DECSCUSR (`CSI Ps SP q`). 0 leaves the shape to the viewer.
        self.cursor_shape = 0
        # xterm.js has none of these. They are kept for the terminals that attach.
        self.keyboard = KeyboardModes()

    def set_dec(self, mode: int, enabled: bool) -> None:
        for group in (_MOUSE_PROTOCOLS, _MOUSE_ENCODINGS):
            if mode in group:
                self.dec -= group
        if enabled and mode in _KNOWN:
            self.dec.add(mode)
        else:
            self.dec.discard(mode)

    def set_ansi(self, mode: int, enabled: bool) -> None:
        if enabled:
            self.ansi.add(mode)
        else:
            self.ansi.discard(mode)

    def switch(self, alternate: bool) -> None:
        self.alternate = alternate
        self.margins, self.hidden_margins = (None, self.margins) if alternate else (self.hidden_margins, None)

    def soft_reset(self) -> None:
        self.dec = (self.dec - _SOFTLY_RESET) | _DEFAULTS
        self.ansi.discard(INSERT)
        self.margins = None
        self.cursor_shape = 0

    def full_reset(self) -> None:
        # xterm.js keeps these two, and the newline mode, through a reset.
        self.dec = {AUTOWRAP} | (self.dec & {CURSOR_VISIBLE, CURSOR_BLINK})
        self.ansi.discard(INSERT)
        self.alternate = False
        self.margins = self.hidden_margins = None
        self.keyboard = KeyboardModes()
        self.cursor_shape = 0

    def report_dec(self, mode: int) -> int:
        if mode in ALTERNATE:
            return _SET if self.alternate else _RESET
        if mode in _KNOWN:
            return _SET if mode in self.dec else _RESET
        return _FIXED_DEC.get(mode, _UNKNOWN)

    def report_ansi(self, mode: int) -> int:
        if mode in (INSERT, NEWLINE):
            return _SET if mode in self.ansi else _RESET
        return _FIXED_ANSI.get(mode, _UNKNOWN)

    @property
    def origin_row(self) -> int:
        """The row, from 0, that a program calls the first."""
        return self.margins[0] - 1 if self.margins and ORIGIN in self.dec else 0

    def replay(self) -> str:
        """Output that restores the DEC modes, cursor shape and margins after a reset. It moves the cursor."""
        parts = [f"\x1b[?{mode}{'h' if mode in self.dec else 'l'}" for mode in sorted(self.dec ^ _DEFAULTS)]
        if APPLICATION_KEYPAD in self.dec:
            parts.append("\x1b=")  # More terminals know this than mode 66.
        if self.cursor_shape:
            parts.append(f"\x1b[{self.cursor_shape} q")
        return "".join(parts) + set_margins(self.margins)

    def replay_ansi(self) -> str:
        return "".join(f"\x1b[{mode}h" for mode in sorted(self.ansi))

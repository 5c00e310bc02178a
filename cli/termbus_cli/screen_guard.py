"""Showing a run's PTY output on someone else's terminal, and leaving that terminal as it was found. No I/O."""

from termbus_cli.keyboard_guard import KeyboardGuard
from termbus_contracts.escapes.queries import QueryFilter
from termbus_contracts.escapes.tokenizer import CSI, ESC, OSC, EscapeSequence

_FULL_RESET = b"\x1bc"
_ALTERNATE_MODES = frozenset({b"47", b"1047", b"1049"})
# By the OSC command that sets a colour: the palette, the text, the background and the cursor.
_COLOUR_RESETS = {b"4": b"\x1b]104\x1b\\", b"10": b"\x1b]110\x1b\\", b"11": b"\x1b]111\x1b\\", b"12": b"\x1b]112\x1b\\"}

# These are safe to send whether or not the output has set them.
_MODES_OFF = b"".join(
    [
        b"\x1b[?2026l\x1b[?1l\x1b>\x1b[?2004l\x1b[?1004l",  # synchronized output, keys, paste and focus
        b"\x1b[?9l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1005l\x1b[?1006l\x1b[?1015l\x1b[?1016l",  # the mouse
        b"\x1b7\x1b[r\x1b8",  # the scrolling region, whose reset moves the cursor
        b"\x1b[4l\x1b[20l\x1b[?5l\x1b[?7h\x1b[?25h",  # insertion, line ends, reverse video, wrapping, the cursor
        b"\x1b]8;;\x1b\\\x1b(B\x0f\x1b[0m",  # the link, the character set and the pen
    ]
)
_CANCEL = b"\x18"
# Erasing the whole screen at once would make tmux and others move it to the scrollback.
_ERASE_SCREEN = b"\x1b[2H\x1b[J\x1b[H\x1b[2K"
SAVE_TITLE = b"\x1b[22;0t"
RESTORE_TITLE = b"\x1b[23;0t"


class ScreenGuard:
    def __init__(self, keyboard: KeyboardGuard) -> None:
        self._keyboard = keyboard
        self._fills_screen = False
        self._queries = QueryFilter(self._track)
        # How to undo what must be undone only if it was done, by what it sets. Undoing these blindly would move the
        # cursor, or drop the user's own settings.
        self._undo: dict[bytes, bytes] = {}
        self._has_shown_escapes = False

    def show(self, data: bytes) -> bytes:
        """What to write for this output."""
        data = self._queries.feed(data)
        self._has_shown_escapes = self._has_shown_escapes or b"\x1b" in data
        return data

    def redraw(self, snapshot: bytes, rows: int) -> bytes:
        """What to write for a snapshot. What was on the screen moves to the scrollback, unless it was the run's.

        The snapshot's own resets are left out. They could erase the scrollback, and the colours that the user has set.
        """
        for reset in (_FULL_RESET, *_COLOUR_RESETS.values()):
            snapshot = snapshot.replace(reset, b"", 1)
        start = self.restore() + self._keyboard.take_over()
        if not self._fills_screen:
            start += b"\r" + b"\n" * rows
        self._fills_screen = self._has_shown_escapes = True
        # A terminal that does not know the question about modifyOtherKeys may take it for an underline.
        return start + b"\x1b[0m" + _ERASE_SCREEN + self.show(snapshot)

    def erase(self) -> bytes:
        """What to write to take the run's screen away, if a snapshot has made it all that the terminal shows."""
        return self.restore() + _ERASE_SCREEN if self._fills_screen else b""

    def restore(self) -> bytes:
        """What to write to undo every mode that the output may have set."""
        keyboard = self._keyboard.restore()
        undo = _CANCEL + keyboard + b"".join(self._undo.values()) + _MODES_OFF if self._has_shown_escapes else b""
        self._queries, self._undo, self._has_shown_escapes = QueryFilter(self._track), {}, False
        return undo

    def _track(self, sequence: EscapeSequence, data: bytes) -> bytes:
        """Notes how to undo a sequence, and gives what to write for it."""
        self._has_shown_escapes = True
        kind, body, end = sequence.kind, sequence.body, sequence.end
        if kind == OSC and (command := body.partition(b";")[0]) in _COLOUR_RESETS:
            self._undo[command] = _COLOUR_RESETS[command]
        elif kind == ESC and body + end == b"c":
            self._undo.pop(b"alternate", None)
            return data + self._keyboard.after_full_reset()
        elif kind != CSI:
            return data
        elif end in (b"h", b"l") and body.startswith(b"?") and _ALTERNATE_MODES.intersection(body[1:].split(b";")):
            self._undo[b"alternate"] = b"\x1b[?1049l" if end == b"h" else b""
            return self._keyboard.switch_buffer(data, alternate=end == b"h")
        elif end == b"q" and body.endswith(b" "):
            self._undo[b"cursor shape"] = b"\x1b[0 q"
        elif (replacement := self._keyboard.replace(sequence)) is not None:
            return replacement
        return data

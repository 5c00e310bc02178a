"""Carries out the sequences that the scanner picks out.

The emulator is given only what xterm.js acts on, so that a feature which only the emulator has cannot make them differ.
"""

import re

from termbus_contracts.escapes.tokenizer import CSI, DCS, ESC, OSC, EscapeSequence
from termbus_contracts.themes import Theme
from termbus_ptyworker.screen import modes, palette
from termbus_ptyworker.screen.answers import PRIMARY_ATTRIBUTES, answer_csi, answer_setting
from termbus_ptyworker.screen.edited_line import cut_edited_line
from termbus_ptyworker.screen.effects import MAX_TEXT, Effects
from termbus_ptyworker.screen.emulator import DEFAULT_PEN, Emulator
from termbus_ptyworker.screen.paint import place_cursor

# xterm.js's own limits.
MAX_PARAMETER = 2**31 - 1
MAX_PARAMETERS = 32
MAX_STACKED_TITLES = 10
# Counts and positions are clamped to this. No screen is larger, so a larger one has the same effect but is slower.
MAX_COUNT = 1000
# `CSI b` turns a dozen bytes into any number of characters. Beyond this many, whole rows of them are left out.
MAX_REPEAT = 4096

_CSI_BODY = re.compile(rb"([<-?]?)([0-9;:]*)([ -/]*)")
_DRAWING_CSI = frozenset({*(bytes([final]) for final in b"@ABCDEFGHIJKLMPTXZ`adefg"), b"?J", b"?K", b'"q'})
_DRAWING_ESC = re.compile(rb"[78DEHMno]|#8|[()*+][0AB]")
_DRAWING_MODES = (modes.ORIGIN, modes.AUTOWRAP, modes.REVERSE_WRAP)
_SAVE, _RESTORE = b"\x1b7", b"\x1b8"
_SOFT_RESET = "\x1b[?6l\x1b[?7h\x1b[?45l\x1b[4l\x1b[r\x1b(B\x1b)B\x0f\x1b7"
_PUSH_TITLE, _POP_TITLE = 22, 23
_LAST_CURSOR_SHAPE = 6


class Interpreter:
    def __init__(self, emulator: Emulator, theme: Theme) -> None:
        self._emulator = emulator
        self.modes = modes.Modes()
        self.palette = palette.Palette(theme)
        self.title = ""
        self.stacked_titles: list[str] = []

    def apply(self, sequence: EscapeSequence, effects: Effects) -> str:
        """Gives the reply, which is empty unless the sequence is a query."""
        kind, body, end = sequence.kind, sequence.body, sequence.end
        if kind == CSI:
            is_keyboard_mode = self.modes.keyboard.apply(sequence, self.modes.alternate)
            return "" if is_keyboard_mode else self._csi(body, end, effects)
        if kind == OSC:
            return self._osc(body.decode(), "\a" if end == b"\a" else "\x1b\\", effects)
        if kind == ESC:
            return self._esc(body + end)
        return answer_setting(body[2:], self._emulator, self.modes) if kind == DCS and body.startswith(b"$q") else ""

    def resize(self, cols: int, rows: int) -> None:
        # A line editor has bracketed paste on while it reads. Other programs do not draw their line again.
        if cols != self._emulator.cols and modes.BRACKETED_PASTE in self.modes.dec and not self.modes.alternate:
            cut_edited_line(self._emulator, cols)
        # xterm.js wraps long lines anew whatever the mode. Without autowrap, ghostty would cut them.
        self._emulator.write(b"\x1b[?7h")
        self._emulator.resize(cols, rows)
        self._emulator.write(b"" if modes.AUTOWRAP in self.modes.dec else b"\x1b[?7l")
        if self.modes.margins:
            self.modes.margins = None
            self._write_in_place(modes.set_margins(None))
        self.modes.hidden_margins = None

    def _esc(self, command: bytes) -> str:
        if command == b"c":
            self._full_reset()
        elif command in (b"=", b">"):
            self.modes.set_dec(modes.APPLICATION_KEYPAD, command == b"=")
        elif _DRAWING_ESC.fullmatch(command):
            self._emulator.write(b"\x1b" + command)
        return PRIMARY_ATTRIBUTES if command == b"Z" else ""

    def _osc(self, body: str, terminator: str, effects: Effects) -> str:
        command, _, text = body.partition(";")
        if command in palette.COMMANDS:
            return "".join(f"\x1b]{reply}{terminator}" for reply in self.palette.apply(command, text))
        if command in ("0", "2"):
            effects.title = self.title = text[:MAX_TEXT]
        elif command == "8":
            self._link(text)
        else:
            effects.report(command, text)
        return ""

    def _link(self, link: str) -> None:
        parameters, separator, address = link.partition(";")
        if address:
            self._emulator.set_link(link)
        elif separator and not parameters.strip():
            self._emulator.set_link("")

    def _csi(self, body: bytes, final: bytes, effects: Effects) -> str:
        found = _CSI_BODY.fullmatch(body)
        if not found:
            return ""
        command = found[1] + found[3] + final
        parameters = [_number(text) for text in found[2].split(b";")[:MAX_PARAMETERS]]
        first, second = [*parameters, 0][:2]
        match command:
            case b"m":
                self._emulator.write(b"\x1b[%sm" % body)
            case b"?h" | b"?l":
                for mode in parameters:
                    self._set_dec_mode(mode, final)
            case b"h" | b"l":
                for mode in {modes.INSERT, modes.NEWLINE}.intersection(parameters):
                    self.modes.set_ansi(mode, final == b"h")
                    self._emulator.write(b"\x1b[%d%s" % (mode, final))
            case b"r":
                self._set_margins(first or 1, min(second or MAX_COUNT, self._emulator.rows))
            case b"s" | b"u":
                self._emulator.write(_SAVE if command == b"s" else _RESTORE)
            case b"K" if first == 0:
                self._emulator.write(b"\x1b[K")
            case b"J" if first == 0:
                self._erase_below()
            case b"S":
                self._scroll_up(min(first, MAX_COUNT) or 1)
            case b"b":
                count = first if first <= MAX_REPEAT else MAX_REPEAT - (MAX_REPEAT - first) % self._emulator.cols
                self._emulator.write(b"\x1b[%db" % count)
            case b" q" if first <= _LAST_CURSOR_SHAPE:
                self.modes.cursor_shape = first
            case b"!p":
                self._soft_reset()
            case b"t" if first in (_PUSH_TITLE, _POP_TITLE) and second in (0, 2):
                self._stack_title(first, effects)
            case _ if command in _DRAWING_CSI:
                counts = (first, second) if command in (b"H", b"f") else (first,)
                clamped = b";".join(b"%d" % min(count, MAX_COUNT) for count in counts)
                self._emulator.write(b"\x1b[" + found[1] + clamped + found[3] + final)
            case _:
                return answer_csi(command, first, self._emulator, self.modes)
        return ""

    def _set_dec_mode(self, mode: int, final: bytes) -> None:
        enabled = final == b"h"
        self.modes.set_dec(mode, enabled)
        if mode in _DRAWING_MODES:
            self._emulator.write(b"\x1b[?%d%s" % (mode, final))
        with_cursor = mode in (modes.SAVE_CURSOR, modes.ALTERNATE_WITH_CURSOR)
        if with_cursor and enabled:
            self._emulator.write(_SAVE)
        if mode in modes.ALTERNATE and enabled != self.modes.alternate:
            self._switch(enabled)
        if with_cursor and not enabled:
            self._emulator.write(_RESTORE)

    def _switch(self, alternate: bool) -> None:
        margins = self.modes.margins
        self.modes.switch(alternate)
        self._emulator.switch(alternate)
        if self.modes.margins != margins:
            self._write_in_place(modes.set_margins(self.modes.margins))

    def _erase_below(self) -> None:
        cursor = self._emulator.cursor()
        if not cursor.wrap_pending:
            self._emulator.write(b"\x1b[J")
        elif cursor.y + 1 < self._emulator.rows:
            # xterm.js counts this cursor as past the last column, which therefore stays.
            self._write_in_place("\x1b[E\x1b[J")

    def _scroll_up(self, count: int) -> None:
        # Done by deleting rows at the top, because xterm.js does not keep these rows in its scrollback.
        top = self.modes.margins[0] if self.modes.margins else 1
        self._write_in_place(f"\x1b[{top - self.modes.origin_row}H\x1b[{count}M")

    def _write_in_place(self, sequences: str) -> None:
        """Writes sequences that move the cursor as a side effect, and then puts the cursor back."""
        cursor = self._emulator.cursor()
        self._emulator.write(sequences.encode())
        cells = self._emulator.row(cursor.y).cells if cursor.wrap_pending else []
        self._emulator.write(place_cursor(cursor, cells, self.modes.origin_row).encode())

    def _set_margins(self, top: int, bottom: int) -> None:
        if top < bottom:
            self.modes.margins = None if (top, bottom) == (1, self._emulator.rows) else (top, bottom)
            self._emulator.write(b"\x1b[%d;%dr" % (top, bottom))

    def _stack_title(self, operation: int, effects: Effects) -> None:
        if operation == _PUSH_TITLE:
            self.stacked_titles = [*self.stacked_titles, self.title][-MAX_STACKED_TITLES:]
        elif self.stacked_titles:
            effects.title = self.title = self.stacked_titles.pop()

    def _soft_reset(self) -> None:
        self.modes.soft_reset()
        self._emulator.write(DEFAULT_PEN.encode())
        self._write_in_place(_SOFT_RESET)

    def _full_reset(self) -> None:
        if self.modes.alternate:
            self._emulator.switch(False)
        self.modes.full_reset()
        self._emulator.write(b"\x1bc" + self.modes.replay_ansi().encode())


def _number(text: bytes) -> int:
    # Cut first: int() refuses thousands of digits.
    digits = text.partition(b":")[0].lstrip(b"0")[:11]
    return min(int(digits or 0), MAX_PARAMETER)

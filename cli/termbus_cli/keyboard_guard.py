"""Giving the user's terminal a program's keyboard modes, and giving the user's own back afterwards. No I/O.

The program's requests are not passed on, since they could overwrite or pop what the user has on kitty's stack. The
terminal gets one entry on top of that stack instead, on the buffer that is shown, with the program's flags.
modifyOtherKeys has no stack, so the terminal is asked for the user's level before that is changed.
"""

import time

from termbus_contracts.escapes.keyboard import REPORT_EVENTS, KeyboardModes, push_flags, set_flags, set_level
from termbus_contracts.escapes.tokenizer import EscapeSequence

_POP_FLAGS = "\x1b[<u"
_DEFAULT_LEVEL = "\x1b[>4m"
_ASK_FLAGS_AND_LEVEL = "\x1b[?u\x1b[?4m"
# Every terminal answers this, and in order. So what it has not sent by then will not come.
_ASK_ATTRIBUTES = "\x1b[c"
# Enough for a slow ssh connection.
_ANSWER_SECONDS = 1.0


class KeyboardGuard:
    """Each method that returns bytes gives what to write. `KeyFilter` fills in the terminal's answers."""

    def __init__(self, *, forwards_keys: bool = True) -> None:
        """Unless keys are forwarded, the modes are left alone: with them, Ctrl+C would not interrupt this command."""
        self.user_flags: int | None = None
        self.user_level: int | None = None
        self.questions = self.answers = 0
        self._forwards_keys = forwards_keys
        self._answer_deadline = 0.0
        self._program = KeyboardModes()
        self._alternate = self._in_charge = self._reported_releases = False
        # What the terminal has been given. None while it has the user's own.
        self.flags: int | None = None
        self.level: int | None = None

    @property
    def seconds_to_answer(self) -> float:
        """How much longer to wait for the terminal's answer. 0 if none is due."""
        return max(self._answer_deadline - time.monotonic(), 0) if self.answers < self.questions else 0

    def take_over(self) -> bytes:
        """From here on the terminal has the program's modes, even if that asks for none."""
        self._in_charge = self._forwards_keys
        question = _ASK_FLAGS_AND_LEVEL + self._ask() if self._in_charge and not self.questions else ""
        return question.encode() + self.update()

    def replace(self, sequence: EscapeSequence) -> bytes | None:
        """What to write in place of a request for a keyboard mode. None for any other sequence."""
        return self.take_over() if self._program.apply(sequence, self._alternate) else None

    def switch_buffer(self, switch: bytes, alternate: bool) -> bytes:
        pop = self._pop()
        self._alternate = alternate
        return pop.encode() + switch + self.update()

    def after_full_reset(self) -> bytes:
        """The reset has cleared the user's modes along with the program's."""
        self._program, self._alternate, self.flags = KeyboardModes(), False, None
        self.level = 0 if self.user_level else None
        return (set_flags(self.user_flags) if self.user_flags else "").encode() + self.update()

    def update(self) -> bytes:
        """Brings the terminal in line with the program. An answer can show that it is not."""
        if not self._in_charge:
            return b""
        flags, level, changes = self._program.flags(self._alternate), self._program.level, ""
        if flags != self.flags:
            changes += self._pop() + push_flags(flags)
            self.flags = flags
            self._reported_releases |= bool(flags & REPORT_EVENTS)
        if level != ((self.user_level or 0) if self.level is None else self.level):
            changes += set_level(level)
            self.level = level
        return changes.encode()

    def restore(self) -> bytes:
        """Write it before leaving the alternate buffer."""
        undo = self._pop()
        if self.level is not None:
            undo += _DEFAULT_LEVEL if self.user_level is None else set_level(self.user_level)
        self._program, self._alternate, self._in_charge, self.level = KeyboardModes(), False, False, None
        return undo.encode()

    def ask_after_releases(self) -> bytes:
        """After `restore`: a question whose answer follows the last release of a key, if those were reported."""
        reported, self._reported_releases = self._reported_releases, False
        return self._ask().encode() if reported else b""

    def _ask(self) -> str:
        self._answer_deadline = time.monotonic() + _ANSWER_SECONDS
        self.questions += 1
        return _ASK_ATTRIBUTES

    def _pop(self) -> str:
        pushed, self.flags = self.flags is not None, None
        return _POP_FLAGS if pushed else ""

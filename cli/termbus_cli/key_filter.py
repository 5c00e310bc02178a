"""Takes out of a terminal's input what is not for the run: the detach key, and answers to our own questions. No I/O.

Ctrl+] comes in one of three forms, by the keyboard mode that the program has asked for:

- the byte 0x1D;
- `CSI 27 ; 5 ; 93 ~` or `CSI 93 ; 5 u`, with modifyOtherKeys;
- `CSI 93 : shifted key : base layout key ; 5 : event ; text u`, in kitty's protocol, where most fields may be missing.
"""

import re
from typing import NamedTuple

from termbus_cli.keyboard_guard import KeyboardGuard
from termbus_contracts.escapes.keyboard import DISAMBIGUATE, REPORT_ALL_KEYS

_SEQUENCE = rb"\x1b\[(?P<prefix>[?>]?)(?P<fields>[\d:;]{0,128})(?P<final>[A-Za-z~])"
_UNFINISHED = re.compile(rb"\x1b(?:\[[?>]?[\d:;]{0,128})?")
# ESC and `ESC [` are also the keys Esc and Alt+[, which must not lag. No key is a longer start of a sequence.
_KEY_WAIT_SECONDS, _SEQUENCE_WAIT_SECONDS = 0.05, 1.0

_SHIFT, _CTRL, _LOCKS = 1, 4, 64 | 128
_RELEASE = 3
_OTHER_KEY = 27
_FOCUS_REPORTS = (b"I", b"O")
# kitty's protocol names a key by its character without Shift.
_UNSHIFTED = {"^": "6", "_": "-"}


class _KeyEvent(NamedTuple):
    code: int
    shifted: int
    base_layout: int
    modifiers: int
    released: bool


class KeyFilter:
    def __init__(self, detach_key: bytes, keyboard: KeyboardGuard) -> None:
        self.detached = False
        self._detach_key = detach_key
        self._keyboard = keyboard
        self._pattern = re.compile(_SEQUENCE + (b"|" + re.escape(detach_key) if detach_key else b""))
        # The sequence that the input stops in the middle of, and how much of it `flush` has given out.
        self._unfinished, self._given = b"", 0
        self._has_typed = False

    @property
    def flush_after(self) -> float | None:
        """How long to wait for the rest of a sequence before calling `flush`. None if nothing is held back."""
        keyboard = self._keyboard
        if len(self._unfinished) == self._given:
            return None
        esc_is_encoded = keyboard.user_flags is not None and (keyboard.flags or 0) & (DISAMBIGUATE | REPORT_ALL_KEYS)
        if not self._given and (esc_is_encoded or len(self._unfinished) > len(b"\x1b[")):
            return _SEQUENCE_WAIT_SECONDS
        return _KEY_WAIT_SECONDS if keyboard.flags or keyboard.level or keyboard.seconds_to_answer else 0

    def feed(self, data: bytes) -> bytes:
        """What is for the run. From the detach key on, nothing is."""
        if not self._detach_key and not self._keyboard.questions:
            return data
        data, position = self._unfinished + data, self._given
        unfinished = _UNFINISHED.fullmatch(data, max(data.rfind(b"\x1b"), 0))
        end = unfinished.start() if unfinished else len(data)
        passed = []
        for found in self._pattern.finditer(data, 0, end):
            passed.append(self._typed(data[position : found.start()]))
            if self._passes(found) and not self.detached:
                passed.append(data[max(position, found.start()) : found.end()])
            position = found.end()
        passed.append(self._typed(data[position:end]))
        self._unfinished, self._given = data[end:], max(position - end, 0)
        return b"".join(passed)

    def flush(self) -> bytes:
        """Gives what is held back. It still counts as the start of the detach key, if the rest comes after all."""
        held, self._given = self._unfinished[self._given :], len(self._unfinished)
        return self._typed(held)

    def _typed(self, text: bytes) -> bytes:
        self._has_typed |= bool(text)
        return b"" if self.detached else text

    def _passes(self, found: re.Match[bytes]) -> bool:
        final = found["final"]
        if not final:
            self.detached = True
            return False
        fields = [[int(part or 0) for part in field.split(b":")] for field in found["fields"].split(b";")]
        if found["prefix"]:
            return not self._take_answer(found["prefix"] + final, [field[0] for field in fields])
        if final in _FOCUS_REPORTS:
            return True
        event = _key_event(fields, final)
        if self._is_detach_key(event):
            self.detached |= not event.released
            return False
        # A release before any press is that of the Enter that started this command.
        self._has_typed |= not event.released
        return self._has_typed

    def _take_answer(self, kind: bytes, numbers: list[int]) -> bool:
        keyboard = self._keyboard
        if keyboard.answers >= keyboard.questions:
            return False
        match kind, numbers:
            case b"?u", [flags]:
                keyboard.user_flags = flags
            case b">m", [4, *level]:
                keyboard.user_level = level[0] if level else 0
            case b"?c", _:
                keyboard.answers += 1
            case _:
                return False
        return True

    def _is_detach_key(self, event: _KeyEvent) -> bool:
        if not self._detach_key:
            return False
        key = chr(self._detach_key[0] + ord("@"))
        # With Caps Lock, xterm names the capital.
        codes = {ord(key), ord(key.lower()), ord(_UNSHIFTED.get(key, key))}
        if event.modifiers == _CTRL:
            # On a layout such as the Russian one, a control key goes by its place on the keyboard.
            return (event.code if event.code < 0x80 else event.base_layout) in codes
        if event.modifiers == _CTRL | _SHIFT and not key.isalpha():
            return event.shifted == ord(key) or (key in _UNSHIFTED and not event.shifted and event.code in codes)
        return False


def _key_event(fields: list[list[int]], final: bytes) -> _KeyEvent:
    key, state, text = [*fields, [0], [0]][:3]
    if final == b"~" and key == [_OTHER_KEY]:
        # This form names the character that was typed, with Shift or without.
        key = [text[0], text[0]]
    elif final != b"u":
        key = [0]
    code, shifted, base_layout = [*key, 0, 0][:3]
    return _KeyEvent(code, shifted, base_layout, max(state[0] - 1, 0) & ~_LOCKS, state[1:] == [_RELEASE])

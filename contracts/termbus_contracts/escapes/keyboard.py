"""The modes in which a terminal reports keys as escape sequences: kitty's protocol and xterm's modifyOtherKeys.

kitty's flags are a stack, of which the top counts, and each of the two buffers has its own. modifyOtherKeys is
one level for both.
"""

import re

from termbus_contracts.escapes.tokenizer import CSI, EscapeSequence

DISAMBIGUATE, REPORT_EVENTS, REPORT_ALL_KEYS = 1, 2, 8
_ALL_FLAGS = 31
# As in kitty and Ghostty. A push beyond it drops the oldest entry.
_STACK_DEPTH = 8
_ADD, _REMOVE = 2, 3
_MODIFY_OTHER_KEYS = 4
_REQUEST = re.compile(rb"([<=>])(\d{0,9})\d*(?:;(\d{0,9}))?[\d;:]*")


def push_flags(flags: int) -> str:
    return f"\x1b[>{flags}u"


def set_flags(flags: int) -> str:
    return f"\x1b[={flags}u"


def set_level(level: int) -> str:
    return f"\x1b[>{_MODIFY_OTHER_KEYS};{level}m"


class KeyboardModes:
    """What a program has asked for."""

    def __init__(self) -> None:
        self.level = 0
        """That of modifyOtherKeys."""
        self._stacks: tuple[list[int], list[int]] = ([0], [0])

    def flags(self, alternate: bool) -> int:
        return self._stacks[alternate][-1]

    def apply(self, sequence: EscapeSequence, alternate: bool) -> bool:
        """False if the sequence is about something else. `alternate` is the buffer that is shown."""
        if sequence.kind != CSI or not (found := _REQUEST.fullmatch(sequence.body)):
            return False
        command, first, second = found[1] + sequence.end, int(found[2] or 0), int(found[3] or 0)
        stack, flags = self._stacks[alternate], first & _ALL_FLAGS
        match command:
            case b">u":
                stack[:] = [*stack, flags][-_STACK_DEPTH:]
            case b"<u":
                stack[:] = stack[: -(first or 1)] or [0]
            case b"=u":
                stack[-1] = {_ADD: stack[-1] | flags, _REMOVE: stack[-1] & ~flags}.get(second, flags)
            case b">m" if first == _MODIFY_OTHER_KEYS or not found[2]:
                self.level = second
            case b">n" if first == _MODIFY_OTHER_KEYS:
                self.level = 0
            case _:
                return False
        return True

    def replay_stack(self, alternate: bool) -> str:
        """Output that rebuilds one buffer's stack after a reset, while that buffer is shown."""
        bottom, *pushed = self._stacks[alternate]
        return (set_flags(bottom) if bottom else "") + "".join(map(push_flags, pushed))

    def replay_level(self) -> str:
        return set_level(self.level) if self.level else ""

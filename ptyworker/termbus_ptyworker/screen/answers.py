"""The answers to a program's queries. They claim what xterm.js 6.0 can do, and nothing more."""

from termbus_ptyworker.screen.emulator import Emulator
from termbus_ptyworker.screen.modes import Modes

# A VT100 with advanced video: no sixel, no clipboard.
PRIMARY_ATTRIBUTES = "\x1b[?1;2c"
_SECONDARY_ATTRIBUTES = "\x1b[>0;276;0c"
_VERSION = "\x1bP>|termbus\x1b\\"
_STEADY_BLOCK = 2


def answer_csi(command: bytes, parameter: int, emulator: Emulator, modes: Modes) -> str:
    """`command` is a sequence without its parameters, such as `?$p`. The answer is empty if none is due."""
    match command, parameter:
        case b"c", 0:
            return PRIMARY_ATTRIBUTES
        case b">c", 0:
            return _SECONDARY_ATTRIBUTES
        case b">q", 0:
            return _VERSION
        case b"n", 5:
            return "\x1b[0n"
        case b"n" | b"?n", 6:
            cursor = emulator.cursor()
            return f"\x1b[{command[:-1].decode()}{max(cursor.y - modes.origin_row, 0) + 1};{cursor.x + 1}R"
        case b"$p", _:
            return f"\x1b[{parameter};{modes.report_ansi(parameter)}$y"
        case b"?$p", _:
            return f"\x1b[?{parameter};{modes.report_dec(parameter)}$y"
        case b"t", 18:
            return f"\x1b[8;{emulator.rows};{emulator.cols}t"
    return ""


def answer_setting(setting: bytes, emulator: Emulator, modes: Modes) -> str:
    """The answer to DECRQSS."""
    match setting:
        case b"m":
            value = emulator.cursor().pen.removeprefix("\x1b[")
        case b"r":
            value = "{};{}r".format(*modes.margins or (1, emulator.rows))
        case b" q":
            value = f"{modes.cursor_shape or _STEADY_BLOCK} q"
        case b'"p':
            value = '61;1"p'
        case _:
            return "\x1bP0$r\x1b\\"
    return f"\x1bP1$r{value}\x1b\\"

"""Named keys: the bytes that xterm sends for them, and finding them in what any terminal has sent."""

import re

from termbus_contracts.errors import TermbusError

_CURSOR = {"up": "A", "down": "B", "right": "C", "left": "D", "home": "H", "end": "F"}
_TILDE = {"insert": 2, "delete": 3, "pageup": 5, "pagedown": 6} | {
    f"f{number}": code for number, code in enumerate((15, 17, 18, 19, 20, 21, 23, 24), start=5)
}
_FIXED = (
    {"tab": "\t", "shift+tab": "\x1b[Z", "escape": "\x1b", "esc": "\x1b", "backspace": "\x7f", "space": " "}
    | {"ctrl+space": "\x00", "f1": "\x1bOP", "f2": "\x1bOQ", "f3": "\x1bOR", "f4": "\x1bOS"}
    | {f"ctrl+{chr(code).lower()}": chr(code - 64) for code in range(64, 96)}
    | {name: f"\x1b[{code}~" for name, code in _TILDE.items()}
)


def keys_pattern(*names: str) -> re.Pattern[bytes]:
    """For `enter` and `ctrl+LETTER`: as a byte, in kitty's keyboard protocol, and with modifyOtherKeys."""
    spellings = []
    for name in names:
        if name == "enter":
            spellings += [r"[\r\n]", r"\x1b\[13(?:;(?:1|65|129|193)(?::[12])?)?u"]
        else:
            # Caps Lock adds 64 to the modifiers, and Num Lock 128. After them, 1 is a press and 2 a repeat.
            code, byte = ord(name.removeprefix("ctrl+")), ord(_FIXED[name])
            kitty = rf"\x1b\[{code}(?::\d*)*;(?:5|69|133|197)(?::[12])?u"
            spellings += [rf"\x{byte:02x}", kitty, rf"\x1b\[27;5;{code}~"]
    return re.compile("|".join(spellings).encode())


def key_bytes(name: str, *, pty: bool, application_cursor: bool) -> bytes:
    key = name.lower()
    if key.startswith("alt+"):
        rest = name[len("alt+") :]
        after = rest.encode(errors="surrogateescape") if len(rest) == 1 else None
        return b"\x1b" + (after or key_bytes(rest, pty=pty, application_cursor=application_cursor))
    if key == "enter":
        return b"\r" if pty else b"\n"
    if key in _CURSOR:
        return f"\x1b{'O' if application_cursor else '['}{_CURSOR[key]}".encode()
    if key in _FIXED:
        return _FIXED[key].encode()
    raise TermbusError(
        "INVALID",
        f"there is no key {name!r}: use enter, tab, shift+tab, escape, backspace, space, up, down, left, right, home, "
        "end, pageup, pagedown, insert, delete, f1 to f12, ctrl+LETTER or alt+KEY",
    )


def pasted(text: bytes, *, bracketed: bool) -> bytes:
    """As a terminal sends it. An ESC inside the brackets could close them, and turn the rest into keys."""
    text = text.replace(b"\r\n", b"\r").replace(b"\n", b"\r")
    return b"\x1b[200~" + text.replace(b"\x1b", "\u241b".encode()) + b"\x1b[201~" if bracketed and text else text

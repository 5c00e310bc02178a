"""Splits output into runs that only draw, and the few sequences that need more than an emulator.

The scanner reads sequences as xterm.js does, and holds back an unfinished one. So an emulator is always between
sequences, and can be resized, asked and written to at any moment.
"""

import codecs
import re
from collections.abc import Iterator
from typing import NamedTuple

from termbus_contracts.events import NOT_PLAIN

# Enough for a title, a link, or a whole palette. Longer sequences are images and clipboard contents, and are skipped.
MAX_SEQUENCE = 8192

# A terminal acts on these in the middle of a sequence, and then goes on with the sequence.
_CONTROLS = bytes([*range(0x18), 0x19, *range(0x1C, 0x20), 0x7F])
_NOT_CONTROLS = bytes(byte for byte in range(0x100) if byte not in _CONTROLS)

# Sequences that only draw, with parameters too small to be slow, are passed over inside the regex engine.
_NOTABLE = re.compile(
    rb"""\x1b (?!
        \[ (?: [0-9;:]*+m | [12]?K | [123]J | \d{0,3}+ (?: [@A-ILMPTXZ`adef] | ;\d{0,3}+[Hf] ) | \d{0,2}b )
      | [()][B0] | [78DEM\\]
    )""",
    re.VERBOSE,
)
_MAY_BE_PLAIN = re.compile(rb"\x1b(?:\[[0-;]{0,64})?")
_NOT_PLAIN_CONTROLS = b"\x07\x08\x0e\x0f"
_SEQUENCE = re.compile(
    rb"""\x1b (?P<controls> [%(controls)s]*+ ) (?:
        (?P<csi> \[ [%(controls)s\x20-?]*+ ) (?P<csi_end> [@-~\x18\x1a] | [\xc2-\xf4][\x80-\xbf]++ )?
      | (?P<osc> \] [^\x07\x18\x1a\x1b]*+ ) (?P<osc_end> [\x07\x18\x1a] )?
      | (?P<dcs> [PX^_] [^\x18\x1a\x1b]*+ ) (?P<dcs_end> [\x18\x1a] )?
      | (?P<esc> [%(controls)s\x20-/]*+ ) (?P<esc_end> [0-~\x18\x1a] | [\xc2-\xf4][\x80-\xbf]++ )?
    )"""
    % {b"controls": rb"\x00-\x17\x19\x1c-\x1f\x7f"},
    re.VERBOSE,
)
_CANCELS = (b"\x18", b"\x1a")
# Each leaves a parser in the state of an overlong sequence of its kind, and does nothing when it ends.
_IGNORED = {"csi": b"\x1b[0?", "osc": b"\x1b]9999;", "dcs": b"\x1b^", "esc": b"\x1b  "}
_C1 = re.compile(rb"\xc2([\x80-\x9f])")


class Sequence(NamedTuple):
    kind: str  # csi, osc, dcs or esc
    body: bytes  # what lies between the introducer and the end
    end: bytes  # the final byte; for a string BEL, or nothing if ESC ends it


class Scanner:
    def __init__(self) -> None:
        self._sequence = b""
        self._character = b""

    @property
    def unfinished(self) -> bytes:
        """The half-read sequence and character, which the next output will finish."""
        return self._sequence + self._character

    def scan(self, data: bytes) -> Iterator[bytes | Sequence]:
        data, self._character = self._whole_characters(data)
        data, self._sequence = self._sequence + data, b""
        position = 0
        while notable := _NOTABLE.search(data, position):
            if notable.start() > position:
                yield data[position : notable.start()]
            found = _SEQUENCE.match(data, notable.start())
            assert found, "an ESC alone matches"
            yield from self._read(found)
            position = found.end()
        if position < len(data):
            yield data[position:]

    def scan_plain(self, data: bytes, hinted: bool) -> bytes | None:
        """What `scan` would give, if that is only text, colours, line ends and `CSI K`. Else nothing has been scanned.

        With a chunk's `plain` hint, only what it begins and ends with is in doubt.
        """
        if any(control in data for control in _NOT_PLAIN_CONTROLS):
            return None
        data, character = self._whole_characters(data)
        data = self._sequence + data
        found = NOT_PLAIN.match(data) or NOT_PLAIN.search(data, data.rfind(b"\x1b") if hinted else 0)
        end = found.start() if found else len(data)
        if found and not _MAY_BE_PLAIN.fullmatch(data, end):
            return None
        self._sequence, self._character = data[end:], character
        return data[:end]

    def _whole_characters(self, data: bytes) -> tuple[bytes, bytes]:
        """With the start of the character that follows them."""
        if not self._character and data.isascii():
            return data, b""
        data = self._character + data
        # xterm.js drops invalid UTF-8, and reads U+0080 to U+009F as ESC and a letter.
        text, used = codecs.utf_8_decode(data, "ignore", False)
        return _C1.sub(lambda control: bytes([0x1B, control[1][0] - 0x40]), text.encode()), data[used:]

    def _read(self, found: re.Match[bytes]) -> Iterator[bytes | Sequence]:
        assert found.lastgroup
        kind = found.lastgroup.removesuffix("_end")
        is_string = kind in ("osc", "dcs")
        content, end = found[kind], found[kind + "_end"] or b""
        if controls := found["controls"] + (b"" if is_string else content.translate(None, _NOT_CONTROLS)):
            yield controls
        overlong = len(content) > MAX_SEQUENCE
        content = content.translate(None, _CONTROLS)
        if not end and found.end() == len(found.string):
            self._sequence = _IGNORED[kind] if overlong else b"\x1b" + content
        elif overlong or end in _CANCELS or (kind == "dcs" and not content.startswith(b"P")):
            return
        elif is_string or len(end) == 1:
            yield Sequence(kind, content if kind == "esc" else content[1:], end)

"""Splits a stream of output into text and escape sequences. Only this module knows where a sequence starts and ends.

The rules are those of xterm.js:

- ESC starts a sequence wherever it stands, so the last ESC of a chunk is the only one that can be unfinished.
- A CSI or ESC sequence ends with its final byte. A control in the middle of it takes effect, and the sequence goes on.
  A byte that is not ASCII aborts it.
- A string (OSC, DCS, APC, PM or SOS) ends at the next ESC, so its terminator `ESC \\` is a sequence of its own. BEL
  ends an OSC too.
- CAN and SUB abort any sequence. Whatever aborts a sequence is not a part of it.

An unfinished sequence is held until the chunk that finishes it, so the tokens do not depend on how the stream was
split, except that text and overflow may come in more pieces. Joined, the tokens and what is held are the input.

A step in Python for each colour would be too slow for a flood. So *plain* sequences, which are colours and `CSI K`,
stay in the text and are passed over inside the regex engine. A caller can name more sequences to treat that way.
"""

import re

from msgspec import Struct, structs

# Enough for any query, title, link or palette. What is longer is an image or the clipboard's content, and is not held.
MAX_SEQUENCE_BYTES = 8192

# A sequence's kind is the byte after its ESC, if that introduces a CSI sequence or a string.
ESC = b""
CSI = b"["
OSC = b"]"
DCS = b"P"
APC = b"_"
OVERFLOW = b"overflow"
"""The kind of what follows the first MAX_SEQUENCE_BYTES of a sequence."""
_STRING_KINDS = frozenset({OSC, DCS, APC, b"X", b"^"})

ESC_BYTE = 0x1B
# U+0080 to U+009F, in UTF-8. Each means the same as ESC and a letter: U+009B is `ESC [`.
_C1_LEAD = 0xC2
_C1 = re.compile(rb"\xc2([\x80-\x9f])")
# All but CAN, SUB and ESC.
_CONTROLS = bytes([*range(0x18), 0x19, *range(0x1C, 0x20), 0x7F])
_NOT_CONTROLS = bytes(range(0x100)).translate(None, _CONTROLS)

# Each branch has three groups: the kind, the body and the end.
_SEQUENCE = re.compile(
    rb"""\x1b [%(controls)s]*+ (?:
        (\[)      ([%(controls)s\x20-?]*+)  ([@-~]?)
      | (\])      ([^\x07\x18\x1a\x1b]*+)   (\x07?)
      | ([PX^_])  ([^\x18\x1a\x1b]*+)       ()
      | ()        ([%(controls)s\x20-/]*+)  ([0-~]?)
    )"""
    % {b"controls": rb"\x00-\x17\x19\x1c-\x1f\x7f"},
    re.VERBOSE,
)
# An overlong sequence is remembered as one of these: it ends in the same way, and a terminal then ignores it.
_STAND_INS = {CSI: b"\x1b[0?", OSC: b"\x1b]9999;", ESC: b"\x1b  "}
_STRING_STAND_IN = b"\x1b^"

# Two lookaheads are quicker than one with a choice in it.
_NOT_PLAIN = re.compile(rb"\x1b(?!\[[0-;]{0,256}+m)(?!\[K)")
_UNFINISHED_PLAIN = re.compile(rb"\x1b(?:\[[0-;]{0,256})?")


class EscapeSequence(Struct, frozen=True, gc=False):
    kind: bytes
    body: bytes
    """What lies between the kind and the end, without controls."""
    end: bytes
    """The final byte, or for a string BEL or the next sequence's ESC. Empty if it is aborted or not over yet."""
    controls: bytes
    """The controls in the middle of it that take effect."""
    raw: bytes


Token = bytes | EscapeSequence


def expand_c1(data: bytes) -> bytes:
    """Writes each C1 control as ESC and a letter. Both forms take two bytes, so positions stay the same."""
    return _C1.sub(lambda c1: bytes([ESC_BYTE, c1[1][0] - 0x40]), data) if _C1_LEAD in data else data


def count_not_plain(data: bytes) -> int:
    """How many sequences that are not plain start in `data`."""
    return len(_NOT_PLAIN.findall(expand_c1(data)))


def is_plain_between(data: bytes, start: int, end: int) -> bool:
    """Whether every ESC in this part starts a plain sequence that ends in it. C1 controls are not looked for."""
    return not _NOT_PLAIN.search(data, start, end)


class Tokenizer:
    """One for each stream."""

    def __init__(self, skip: bytes = b"", *, c1: bool = False) -> None:
        """`skip` names more sequences that stay in the text, as a verbose regex for what follows their ESC. Each must
        be complete and not overlong. With `c1`, the stream is UTF-8 and a C1 control counts as its ESC form.
        """
        self._not_skipped = re.compile(_NOT_PLAIN.pattern + rb"(?!%s)" % skip, re.VERBOSE) if skip else _NOT_PLAIN
        self._c1 = c1
        self._stand_in = b""
        self.held = b""
        """The end of the input, which is in no token yet."""

    def feed(self, data: bytes, hinted: bool = False) -> list[Token]:
        """`hinted` is a chunk's `plain` hint. With it, only the sequences at the chunk's two ends are looked at."""
        if self.held or self._stand_in:
            data = self._stand_in + self.held + data
        elif ESC_BYTE not in data and _C1_LEAD not in data:
            return [data] if data else []
        expanded = expand_c1(data).removesuffix(b"\xc2") if self._c1 else data
        tokens: list[Token] = []
        position, end = 0, len(expanded)
        if self._stand_in:
            position = self._take_overflow(_match(expanded, 0, end), data, len(self._stand_in), tokens)
        while position < end:
            start = _find(self._not_skipped, expanded, position, hinted)
            if start > position:
                tokens.append(data[position:start])
                position = start
            if start == end:
                break
            found = _match(expanded, start, end)
            if found.end() - start > MAX_SEQUENCE_BYTES:
                tokens.append(_read(_match(expanded, start, start + MAX_SEQUENCE_BYTES), data, start))
                position = self._take_overflow(found, data, start + MAX_SEQUENCE_BYTES, tokens)
            elif (sequence := _read(found, data, start)).end or found.end() < end:
                tokens.append(sequence)
                position = found.end()
            else:
                break
        self.held = data[position:]
        return tokens

    def feed_plain(self, data: bytes, hinted: bool = False) -> bytes | None:
        """The text, if `data` has no C1 control and only plain sequences. Otherwise None, and nothing has been fed."""
        data = self.held + data
        if self._stand_in or (_C1_LEAD in data and self._c1 and _C1.search(data)):
            return None
        end = _find(_NOT_PLAIN, data, 0, hinted) if ESC_BYTE in data else len(data)
        if end < len(data) and not _UNFINISHED_PLAIN.fullmatch(data, end):
            return None
        text = data[:end].removesuffix(b"\xc2") if self._c1 and end == len(data) else data[:end]
        self.held = data[len(text) :]
        return text

    def unfinished(self) -> EscapeSequence | None:
        """The sequence that the input stops in the middle of. For an overlong one, a short one that does nothing."""
        data = self._stand_in or self.held
        found = _SEQUENCE.match(expand_c1(data) if self._c1 else data)
        return _read(found, data, 0) if found else None

    def flush(self) -> bytes:
        """Gives what is held, and starts afresh."""
        held, self.held, self._stand_in = self.held, b"", b""
        return held

    def _take_overflow(self, found: re.Match[bytes], data: bytes, start: int, tokens: list[Token]) -> int:
        """Adds the part of an overlong sequence that begins at `start`, and gives the position after it."""
        sequence = _read(found, data, start)
        tokens.append(structs.replace(sequence, kind=OVERFLOW, body=b""))
        if sequence.end or found.end() < found.endpos:
            self._stand_in = b""
        elif sequence.kind or sequence.body:
            self._stand_in = _STAND_INS.get(sequence.kind, _STRING_STAND_IN)
        else:
            self._stand_in = b"\x1b"  # Only controls have followed it, so its kind is still open.
        return found.end()


def _find(pattern: re.Pattern[bytes], data: bytes, position: int, hinted: bool) -> int:
    """Where the pattern next matches, or else the end. The hint vouches for all between `position` and the last ESC."""
    if hinted:
        found = pattern.match(data, position) or pattern.search(data, max(data.rfind(ESC_BYTE), position))
    else:
        found = pattern.search(data, position)
    return found.start() if found else len(data)


def _match(data: bytes, start: int, end: int) -> re.Match[bytes]:
    found = _SEQUENCE.match(data, start, end)
    assert found, "an ESC alone matches"
    return found


def _read(found: re.Match[bytes], data: bytes, start: int) -> EscapeSequence:
    """The sequence that was matched, with its raw bytes and its controls taken from `start` on."""
    last = found.lastindex or 0
    kind, body, end = found.group(last - 2, last - 1, last)
    raw, body, controls = data[start : found.end()], body.translate(None, _CONTROLS), b""
    if kind in _STRING_KINDS:
        # The controls in a string's body do nothing.
        controls = data[start : found.start(last - 1)].translate(None, _NOT_CONTROLS)
        if not end and found.string.startswith(b"\x1b", found.end(), found.endpos):
            end = b"\x1b"
    elif found.end() - found.start() > 1 + len(kind) + len(body) + len(end):
        controls = raw.translate(None, _NOT_CONTROLS)
    return EscapeSequence(kind, body, end, controls, raw)

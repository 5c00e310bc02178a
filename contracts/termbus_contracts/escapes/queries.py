"""Removes terminal queries from PTY output that is bound for someone else's terminal.

The worker has answered each query already. A second answer would arrive as typed input.
"""

import re
from collections.abc import Callable

from termbus_contracts.escapes.tokenizer import APC, CSI, DCS, ESC, OSC, OVERFLOW, EscapeSequence, Tokenizer

# Cursor movement, erasing and the like, which with colours are nearly all of any stream.
_NEVER_QUERIES = rb"\[[0-9;]{0,256}+[@-Za-bdfr]|\(B|\[\?25[hl]"
_ST = b"\x1b\\"

_CSI_QUERY = re.compile(
    rb"""
      [>=]?[\d;]*c                      # device attributes
    | \??[\d;]*n                        # status, cursor position, colour scheme
    | \??[\d;]*\$p                      # DECRQM
    | >[\d;]*q                          # XTVERSION
    | \?[\d;]*[umgS]                    # kitty keyboard, XTQMODKEYS, XTQFMTKEYS, XTSMGRAPHICS
    | 0*(?:1[1345689]|2[01])(?:;[\d;]*)?t   # XTWINOPS reports
    | 0*[01]?x                          # DECREQTPARM
    | [\d;]*(?:\$[uw]|&u|"v|\*y|'\||\#[|R])  # DEC state, checksum and locator reports, XTREPORTSGR, XTREPORTCOLORS
    """,
    re.VERBOSE,
)
_OSC_QUERY = re.compile(
    rb"""
      (?:[45]|1\d|52);(?:[^;]*;)*\?(?:;|\Z)   # colours and the clipboard
    | (?:22|50);\?                      # pointer shape, font
    | 21;.*=\?                          # kitty's colours
    | 99;[^;]*p=(?:\?|alive)            # kitty's notifications
    | 5522;[^;]*type=read               # kitty's clipboard
    | 1337;(?:Report|Capabilities)      # iTerm2
    """,
    re.VERBOSE,
)
# DECRQSS, XTGETTCAP and XTGETXRES.
_DCS_QUERY = re.compile(rb"[\d;]*(?:\$q|\+[qQ])")
_MODE_CHANGE = re.compile(rb"\?([\d;]+)[hl]")
# With 2048 set, a terminal reports its size at once. With 9001, which ConPTY sets, Windows Terminal reports each key
# as a sequence, in which nobody finds the key that detaches.
_REPORTING_MODES = frozenset({b"2048", b"9001"})


class QueryFilter:
    """One for each stream. What comes out does not depend on how the stream was split."""

    def __init__(self, rewrite: Callable[[EscapeSequence, bytes], bytes] | None = None) -> None:
        """`rewrite` is given each sequence that is let through, and its bytes, and returns the bytes to send. It does
        not see those that only draw or move the cursor.
        """
        self._tokenizer = Tokenizer(_NEVER_QUERIES, c1=True)
        self._rewrite = rewrite
        # Whether the last token is a sequence that lacks its own last byte, and whether that one was removed.
        self._open = self._removed = False

    def feed(self, data: bytes, plain: bool = False) -> bytes:
        """`plain` is the chunk's hint."""
        passed = []
        for token in self._tokenizer.feed(data, plain):
            if isinstance(token, bytes):
                passed.append(token)
                self._open = False
            else:
                passed.append(self._filter(token))
        return b"".join(passed)

    def flush(self) -> bytes:
        """What is still held back, for when the stream has ended."""
        return self._tokenizer.flush()

    def _filter(self, sequence: EscapeSequence) -> bytes:
        in_query, in_passed = self._open and self._removed, self._open and not self._removed
        if sequence.kind == OVERFLOW or (sequence.kind, sequence.body, sequence.end) == (ESC, b"", b"\\"):
            # The overflow and the terminator of a string go the way of its start.
            substitute = b"" if in_query else None
        else:
            substitute = _substitute(sequence)
        self._open, self._removed = sequence.end in (b"", b"\x1b"), substitute is not None
        if self._rewrite and substitute != b"":
            passed = substitute or sequence.raw
            if (rewritten := self._rewrite(sequence, passed)) != passed:
                substitute = rewritten
        if substitute is None:
            return sequence.raw
        # The query's ESC ended the sequence before it. Without an ST, what follows would become a part of that one.
        return _ST * in_passed + sequence.controls + substitute


def _substitute(sequence: EscapeSequence) -> bytes | None:
    """What to send in place of a query, which is mostly nothing. None if the sequence is not a query."""
    kind, body = sequence.kind, sequence.body
    if kind == CSI:
        if (modes := _MODE_CHANGE.fullmatch(body + sequence.end)) and _REPORTING_MODES & {*modes[1].split(b";")}:
            others = [mode for mode in modes[1].split(b";") if mode not in _REPORTING_MODES]
            return b"\x1b[?" + b";".join(others) + sequence.end if others else b""
        is_query = bool(_CSI_QUERY.fullmatch(body + sequence.end))
    elif kind == OSC:
        is_query = bool(_OSC_QUERY.match(body))
    elif kind == DCS:
        is_query = bool(_DCS_QUERY.match(body))
    elif kind == APC:
        is_query = body.startswith(b"G") and _kitty_answers(body[1:].partition(b";")[0].split(b","))
    else:
        is_query = (kind, body, sequence.end) == (ESC, b"", b"Z")  # DECID
    return b"" if is_query else None


def _kitty_answers(keys: list[bytes]) -> bool:
    """Kitty's graphics protocol answers a query, and any command that names an image and does not ask for quiet."""
    names_image = any(key.startswith((b"i=", b"I=")) for key in keys)
    return b"a=q" in keys or (names_image and b"q=2" not in keys and b"q=1" not in keys)

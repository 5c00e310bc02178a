"""Removes escape sequences from output, and leaves every other byte as it is.

Piped output may be binary or in any encoding, so C1 controls count as text here.
"""

import re

from termbus_contracts.escapes.tokenizer import ESC_BYTE, Token, Tokenizer

# The sequences of nearly any stream, which are removed inside the regex engine.
COMMON = rb"""
    \[ [0-?]{0,256}+ [@-~] | \[ \d [ ] q | \(B | [78=>M]             # colours, the cursor and modes
  | \] [^\x00-\x1f]{0,2048}+ (?: \x07 | (?=\x1b\\) ) | \\            # titles and links, and their terminator
"""
COMMON_SEQUENCE = re.compile(rb"\x1b(?:%s)" % COMMON, re.VERBOSE)


def text_of(token: Token) -> bytes:
    """What is left of a token from `Tokenizer(COMMON)`."""
    return _without_common(token) if isinstance(token, bytes) else token.controls


def strip_escapes(data: bytes) -> bytes:
    """A sequence that never ends loses only its start, so that a stray `ESC ]` cannot hide the rest of the output."""
    if ESC_BYTE not in (text := _without_common(data)):
        return text
    tokenizer, cut = Tokenizer(COMMON), data.rfind(ESC_BYTE) + 1
    before, after = (b"".join(map(text_of, tokenizer.feed(part))) for part in (data[:cut], data[cut:]))
    unfinished = tokenizer.unfinished()
    return before + (data[cut + len(unfinished.kind) :] if unfinished else after)


def _without_common(data: bytes) -> bytes:
    return COMMON_SEQUENCE.sub(b"", data) if ESC_BYTE in data else data

"""Finds a text or a pattern in a stream of output, however the stream was split. No I/O.

Escape sequences are ignored. So are carriage returns, so that a text's "\\n" matches a PTY's "\\r\\n". The overflow of
an overlong sequence is searched as text, or one stray `ESC ]` could hide all further output from `fail_on`.
"""

import re
from typing import TYPE_CHECKING

from termbus_contracts.escapes.stripping import COMMON, COMMON_SEQUENCE, text_of
from termbus_contracts.escapes.tokenizer import OVERFLOW, Token, Tokenizer

if TYPE_CHECKING:
    import regex

_IGNORED = b"\r"
# A pattern's match may begin this far before the latest output.
_PATTERN_TAIL_BYTES = 16 << 10
_NOT_IGNORED = re.compile(rb"[^\r]+")


class Matcher:
    def __init__(self, text: str) -> None:
        self.text = text
        self._wanted = text.encode(errors="surrogateescape").replace(_IGNORED, b"")
        self._tokenizer = Tokenizer(COMMON)
        # The end of what has been searched, in which a match may have begun.
        self._tail = b""

    def feed(self, data: bytes) -> int | None:
        """If the text ends in `data`, the index just past it."""
        held = len(self._tokenizer.held)
        tokens, searched = self._tokenizer.feed(data), self._tail
        searched += b"".join(map(_searchable, tokens)).replace(_IGNORED, b"")
        if (found := searched.find(self._wanted)) < 0:
            self._tail = searched[max(len(searched) - len(self._wanted) + 1, 0) :]
            return None
        return max(_index_after(tokens, found + len(self._wanted) - len(self._tail)) - held, 0)


class PatternMatcher:
    def __init__(self, pattern: "regex.Pattern[str]", timeout: float) -> None:
        self.match: regex.Match[str] | None = None
        self._pattern = pattern
        self._timeout = timeout
        self._tokenizer = Tokenizer(COMMON)
        self._tail = b""

    def feed(self, data: bytes, more: bool) -> int | None:
        """As `Matcher.feed`, and raises TimeoutError. With `more` to come, a match at the very end may yet grow."""
        held = len(self._tokenizer.held)
        tokens = self._tokenizer.feed(data)
        searched = self._tail + b"".join(map(_searchable, tokens)).replace(_IGNORED, b"")
        text = searched.decode(errors="surrogateescape")
        self.match = self._pattern.search(text, timeout=self._timeout, concurrent=True)
        if self.match and not (more and self.match.end() == len(text)):
            end = len(text[: self.match.end()].encode(errors="surrogateescape"))
            return max(_index_after(tokens, max(end - len(self._tail), 0)) - held, 0)
        self._tail = searched[-_PATTERN_TAIL_BYTES:]
        if len(searched) > _PATTERN_TAIL_BYTES:
            self._tail = self._tail[self._tail.find(b"\n") + 1 :]
        return None


def _searchable(token: Token) -> bytes:
    return text_of(token) if isinstance(token, bytes) or token.kind != OVERFLOW else token.raw


def _index_after(tokens: list[Token], count: int) -> int:
    """How many raw bytes of the tokens it takes to give `count` searchable ones."""
    for run in _NOT_IGNORED.finditer(b"".join(map(_padded, tokens))):
        if count <= len(run[0]):
            return run.start() + count
        count -= len(run[0])
    return 0


def _padded(token: Token) -> bytes:
    """The token's searchable bytes in their places, with an ignored byte for each of the others."""
    if isinstance(token, bytes):
        return COMMON_SEQUENCE.sub(lambda sequence: _IGNORED * len(sequence[0]), token)
    return _searchable(token).rjust(len(token.raw), _IGNORED)

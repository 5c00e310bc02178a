"""Finding the lines of some output that match a pattern. No I/O.

A line is matched as plain text: UTF-8, with no escape sequences. A carriage return inside it starts a new part, as each
step of a progress bar does, and the pattern is tried on each part by itself.
"""

import math
import re
import time
from collections.abc import Iterator
from typing import NamedTuple

import regex

from termbus_contracts.errors import TermbusError
from termbus_contracts.escapes.stripping import COMMON_SEQUENCE, strip_escapes

# Searching many lines in one call is many times as fast as a call for each. It gives the same result unless the pattern
# can match or see a line feed, and this finds all that might: a control, an escape other than the harmless ones, a
# negated or named class, a flag, a lookaround, a verb, and fuzzy matching.
_MAY_LEAVE_ITS_LINE = re.compile(r"[\x00-\x1f]|\\(?![dwS])\w(?<!\\b)|\\b-|\[[\^:]|\(\?(?!:)|\(\*|\{[^}]*[a-z]")
# These are common, so outside a class they are rewritten to leave out the line feed.
_WITHIN_A_LINE = {r"\s": r"[^\S\n]", r"\W": r"[^\w\n]", r"\D": r"[^\d\n]"}
_CLASS_OR_ESCAPE = re.compile(r"\[\]?(?:\\.|[^\]\\])*\]|\\.")
# Compiling has no timeout, and writes a counted repeat out in full: `((a{999}){999}){999}` would take all memory.
_MAX_REPEATS = 100_000
_COUNTED_REPEAT = re.compile(r"(\)\s*)?(?<!\\)\{([0-9]+)[,}]")
_CARRIAGE_RETURNS = re.compile(rb"\r+")


class Hit(NamedTuple):
    line: int
    """How many line feeds come before it."""
    text: str
    """The part of the line that matches. A byte that is not UTF-8 is a surrogate."""
    column: int


class LinePattern:
    def __init__(self, pattern: str, *, fixed: bool, ignore_case: bool, seconds: float) -> None:
        """`seconds` is the processor time that one call of `find` may spend on matching."""
        if "\n" in pattern:
            raise TermbusError("INVALID", "the pattern has a line feed, and a match is always within one line")
        if not fixed and _repeats(pattern) > _MAX_REPEATS:
            raise TermbusError("INVALID", f"the pattern's counted repeats multiply to more than {_MAX_REPEATS}")
        source = regex.escape(pattern) if fixed else pattern
        flags = regex.MULTILINE | (regex.IGNORECASE if ignore_case else 0)
        try:
            self._compiled = regex.compile(source, flags, cache_pattern=False)
        except (MemoryError, RecursionError, OverflowError):
            raise TermbusError("INVALID", "the pattern repeats or nests too much to be compiled") from None
        # Some mistakes, such as flags that contradict each other, do not raise `regex.error`.
        except Exception as error:
            raise TermbusError("INVALID", f"the pattern is not a regular expression: {error}") from None
        rest = _CLASS_OR_ESCAPE.sub(lambda found: "." if found[0] in _WITHIN_A_LINE else found[0], pattern)
        self._by_line = not fixed and bool(_MAY_LEAVE_ITS_LINE.search(rest))
        if not (fixed or self._by_line or rest == pattern):
            source = _CLASS_OR_ESCAPE.sub(lambda found: _WITHIN_A_LINE.get(found[0], found[0]), pattern)
            self._compiled = regex.compile(source, flags, cache_pattern=False)
        self._seconds = seconds

    def find(self, lines: bytes) -> Iterator[Hit]:
        """The first matching part of each line. Raises TimeoutError if the pattern takes too long."""
        text = _plain(lines).removesuffix(b"\n").decode(errors="surrogateescape")
        parts = text.replace("\r", "\n")
        line, counted, last = 0, 0, -1
        for start, end, column in (self._in_each_part if self._by_line else self._in_all_parts)(parts):
            line, counted = line + text.count("\n", counted, start), start
            if line != last:
                last = line
                yield Hit(line, parts[start:end], column)

    def _in_all_parts(self, parts: str) -> Iterator[tuple[int, int, int]]:
        position, deadline = 0, time.process_time() + self._seconds
        while position <= len(parts) and (found := self._compiled.search(parts, position, timeout=_left(deadline))):
            start, end = parts.rfind("\n", 0, found.start()) + 1, parts.find("\n", found.start())
            end = len(parts) if end < 0 else end
            yield start, end, found.start() - start
            position = end + 1

    def _in_each_part(self, parts: str) -> Iterator[tuple[int, int, int]]:
        start, deadline, earliest = 0, time.process_time() + self._seconds, time.monotonic() + self._seconds
        for part in parts.split("\n"):
            # Reading the processor's time is a system call, so it waits until the deadline may have come.
            timeout = self._seconds if time.monotonic() < earliest else _left(deadline)
            if found := self._compiled.search(part, timeout=timeout):
                yield start, start + len(part), found.start()
            start += len(part) + 1


def _repeats(pattern: str) -> int:
    """The most copies of one piece that compiling can make. Only a group's count can multiply another."""
    counts = _COUNTED_REPEAT.findall(pattern)
    of_groups = math.prod(max(int(count), 1) for group, count in counts if group)
    return of_groups * max([1, *(int(count) for group, count in counts if not group)])


def _left(deadline: float) -> float:
    if (seconds := deadline - time.process_time()) <= 0:
        raise TimeoutError
    return seconds


def _plain(lines: bytes) -> bytes:
    """It keeps every line feed, and only the carriage returns that stand between two pieces of text."""
    text = COMMON_SEQUENCE.sub(b"", lines) if b"\x1b" in lines else lines
    if b"\x1b" in text:
        # Line by line, so that a sequence that never ends hides no more than the rest of its line.
        text = b"\n".join(map(strip_escapes, lines.split(b"\n")))
    if b"\r" in text and b"\r" in (text := text.replace(b"\r\n", b"\n")):
        text = _CARRIAGE_RETURNS.sub(b"\r", text).replace(b"\r\n", b"\n").replace(b"\n\r", b"\n").strip(b"\r")
    return text

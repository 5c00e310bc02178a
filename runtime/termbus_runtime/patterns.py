"""Compiling a user's regular expression. Unlike `re`, the `regex` package can time a search out and release the GIL."""

import re
from typing import TYPE_CHECKING

from termbus_contracts.errors import TermbusError

if TYPE_CHECKING:
    import regex

# `regex` writes out each repeat that must match, so compiling ((a{1000}){1000}){100} takes gigabytes.
_MAX_WRITTEN_OUT = 100_000
_PART = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\{(?P<count>[0-9]{1,12})(?:,[0-9]*)?\}|\S", re.DOTALL)


def compile_pattern(pattern: str, *, multiline: bool = False) -> "regex.Pattern[str]":
    try:
        return _compile(pattern, multiline=multiline)
    except ValueError as fault:
        raise TermbusError("INVALID", f"{pattern[:200]!r} {fault}") from None


def pattern_fault(pattern: str) -> str | None:
    """What is wrong with it, in words that can follow the name of the setting that has it."""
    try:
        _compile(pattern, multiline=False)
    except ValueError as fault:
        return str(fault)
    return None


def _compile(pattern: str, *, multiline: bool) -> "regex.Pattern[str]":
    # Most services never need it, and it takes long to import.
    import regex

    if _is_too_large(pattern):
        raise ValueError(f"is too large: with its repeats written out, it has over {_MAX_WRITTEN_OUT:,} parts")
    try:
        return regex.compile(pattern, regex.MULTILINE if multiline else 0)
    except (regex.error, RecursionError, OverflowError, ValueError) as error:
        raise ValueError(f"is not a regular expression: {error}") from None


def _is_too_large(pattern: str) -> bool:
    # `last` is the size of what a repeat would apply to, and `starts` the total at each open bracket.
    total, last, starts = 0, 0, []
    for part in _PART.finditer(pattern):
        if part[0] == "(":
            starts.append(total)
        elif part[0] == ")" and starts:
            last = total - starts.pop()
        elif part["count"] or part[0] == "+":
            total += last * int(part["count"] or 1)
        else:
            total, last = total + 1, 1
        if total > _MAX_WRITTEN_OUT:
            return True
    return False

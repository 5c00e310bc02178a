"""Compiling a user's regular expression. Unlike `re`, the `regex` package can time a search out and release the GIL."""

from typing import TYPE_CHECKING

from termbus_contracts.errors import TermbusError

if TYPE_CHECKING:
    import regex


def compile_pattern(pattern: str, *, multiline: bool = False) -> "regex.Pattern[str]":
    # Most workers never need it, and it takes long to import.
    import regex

    try:
        return regex.compile(pattern, regex.MULTILINE if multiline else 0)
    except (regex.error, RecursionError) as error:
        raise TermbusError("INVALID", f"{pattern[:200]!r} is not a regular expression: {error}") from None

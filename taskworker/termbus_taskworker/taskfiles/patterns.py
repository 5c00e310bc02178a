"""Checks a regular expression that a file gives for a process's output."""

import re

# `regex` writes out each repeat that must match, so compiling ((a{1000}){1000}){100} takes gigabytes.
_MAX_WRITTEN_OUT = 100_000
_PART = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\{(?P<count>[0-9]{1,12})(?:,[0-9]*)?\}|\S", re.DOTALL)


def pattern_fault(pattern: str) -> str | None:
    import regex

    if _is_too_large(pattern):
        return f"is too large: with its repeats written out, it has over {_MAX_WRITTEN_OUT:,} parts"
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError, ValueError) as error:
        return f"is not a valid regular expression: {error}"
    return None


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

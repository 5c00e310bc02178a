"""Path patterns, matched one name at a time, as a walk goes down through folders. No I/O.

A pattern is a tuple of globs for single names, in which `**` stands for any number of folders. Entering a folder turns
it into what is left to match there. When nothing is left of any pattern, the walk need not enter that folder.
"""

import fnmatch
import os
import re
from functools import lru_cache

from termbus_contracts.errors import TermbusError

Pattern = tuple[str, ...]
ANY_DEPTH = "**"
_WILDCARD = re.compile(r"[*?\[]")
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
# An escaped character, or a set such as `[^a-z]`.
_UNLIKE_FNMATCH = re.compile(r"\\(.)|\[([!^]?)(\]?(?:\[:\w+:\]|\\.|[^\]])*)\]")
_IN_SET = re.compile(r"\\(.)|\[:(\w+):\]")
_CLASSES = {"alnum": "a-zA-Z0-9", "alpha": "a-zA-Z", "digit": "0-9", "lower": "a-z", "upper": "A-Z", "space": " \t"}
_MAX_ALTERNATIVES = 1000


def parse_glob(glob: str) -> list[Pattern]:
    """A `watch` glob. One whose last name has no wildcard may name a folder, and then means all under it."""
    patterns = []
    for text in _expand_braces(glob.replace(os.sep, "/")):
        names = tuple(name for name in text.split("/") if name not in ("", "."))
        if not text or text.startswith("/") or ".." in names:
            raise TermbusError("INVALID", f"the glob {glob!r} must be a path inside the stack's folder")
        if names and not text.endswith("/"):
            patterns.append(names)
        if not names or text.endswith("/") or not _WILDCARD.search(names[-1]):
            patterns.append((*names, ANY_DEPTH))
    return patterns


def starts(pattern: Pattern) -> list[Pattern]:
    """The pattern, and what it is if each leading `**` stands for no folder."""
    found = [pattern]
    while len(found[-1]) > 1 and found[-1][0] == ANY_DEPTH:
        found.append(found[-1][1:])
    return found


def enter(pattern: Pattern, folder: str) -> list[Pattern]:
    """What is left to match inside a folder. `pattern` comes from `starts` or from this function."""
    if pattern[0] == ANY_DEPTH:
        return starts(pattern)
    return starts(pattern[1:]) if len(pattern) > 1 and first_match((pattern[0],)).match(folder) else []


@lru_cache(maxsize=512)
def first_match(globs: tuple[str, ...]) -> re.Pattern[str]:
    """One expression for all of these globs for a name. A match's `lastindex` counts from 1 to the first that fits."""
    return re.compile("|".join(f"({fnmatch.translate(_for_fnmatch(glob))})" for glob in globs) or "(?!)")


def _for_fnmatch(glob: str) -> str:
    """fnmatch has no backslash, no `[^…]` and no named classes."""

    def convert(found: re.Match[str]) -> str:
        escaped, negated, members = found.groups()
        if escaped:
            return f"[{escaped}]" if escaped in "*?[" else escaped
        members = _IN_SET.sub(lambda member: member[1] or _CLASSES.get(member[2], ""), members)
        return f"[{'!' if negated else ''}{members}]"

    return _UNLIKE_FNMATCH.sub(convert, glob)


def _expand_braces(glob: str) -> list[str]:
    done, waiting = [], [glob]
    while waiting:
        if found := _BRACES.search(text := waiting.pop()):
            waiting += [text[: found.start()] + choice + text[found.end() :] for choice in found[1].split(",")]
        else:
            done.append(text)
        if len(done) + len(waiting) > _MAX_ALTERNATIVES:
            raise TermbusError("TOO_LARGE", f"the braces of {glob!r} give more than {_MAX_ALTERNATIVES} globs")
    return done

"""Takes a task out of the text of termbus.toml. No I/O.

tomlkit counts the comments above the next table as part of this one, and would remove them too. So this works on lines.
"""

import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

_MAY_END_A_VALUE = re.compile(r"""[\]}]|'''|\"\"\"""")


def without_task(content: str, name: str) -> str:
    """The task's headers and keys go, with the comments among them. Every other line stays."""
    kept: list[str] = []
    between: list[str] = []
    table: list[str] = []
    removing = False
    for text, parsed in _statements(content):
        if not parsed:
            between.append(text)
            continue
        is_header = text.lstrip().startswith("[")
        table = _keys(parsed) if is_header else table
        keys = table if is_header else table + _keys(parsed)
        if not table and re.match(r"""\s*["']?tasks["']?\s*=""", text):
            text, keys = _without_inline_task(text, name), []
        is_own = keys[:2] == ["tasks", name]
        if not (removing and is_own):
            kept += _without_second_gap(kept, between) if removing else between
        kept += [] if is_own else [text]
        between, removing = [], is_own
    kept += _without_second_gap(kept, between) if removing else between
    if removing and not "".join(between).strip():
        return "".join(kept).rstrip("\n") + "\n" if "".join(kept).strip() else ""
    return "".join(kept)


def _statements(content: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each header, assignment, comment or blank line, with what it means when it stands alone."""
    text = ""
    for line in re.findall(r".*\n|.+", content):
        text += line
        if text == line or _MAY_END_A_VALUE.search(line):
            with suppress(tomllib.TOMLDecodeError):
                yield text, tomllib.loads(text)
                text = ""


def _keys(value: Any) -> list[str]:
    keys = []
    while isinstance(value, dict) and value:
        key, value = next(iter(value.items()))
        keys.append(key)
    return keys


def _without_second_gap(above: list[str], below: list[str]) -> list[str]:
    """The blank lines on both sides of a removed task would otherwise add up."""
    return below[1:] if below and not below[0].strip() and not "".join(above[-1:]).strip() else below


def _without_inline_task(assignment: str, name: str) -> str:
    import tomlkit

    document: Any = tomlkit.parse(assignment)
    del document["tasks"][name]
    return tomlkit.dumps(document)

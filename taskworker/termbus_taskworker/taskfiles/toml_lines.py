"""The line of each key in a TOML document, which neither tomllib nor tomlkit tells."""

import re
import tomllib
from functools import cached_property

_TOKEN = re.compile(
    r"""
      "{3} (?: \\. | [^\\] )*? "{3,5} | '{3} .*? '{3,5}
    | (?P<key> " (?: \\. | [^"\\] )*+ " | ' [^']* ' | [\w-]+ )
    | \#[^\n]* | [\[\]{},=\n]
    """,
    re.VERBOSE | re.DOTALL,
)


class TomlLines:
    def __init__(self, text: str) -> None:
        """`text` is valid TOML. It is not scanned until a line is asked for."""
        self._text = text

    def line(self, *path: str) -> int | None:
        """Where the key is first written. For a key that is not there, where the nearest table around it is."""
        return next(filter(None, (self._lines.get(path[:end]) for end in range(len(path), 0, -1))), None)

    @cached_property
    def _lines(self) -> dict[tuple[str, ...], int]:
        lines: dict[tuple[str, ...], int] = {}
        table: tuple[str, ...] = ()
        path, line, in_value = table, 1, False
        # The arrays and inline tables that are open, each with its key.
        brackets: list[tuple[str, tuple[str, ...]]] = []
        for match in _TOKEN.finditer(self._text):
            token = match[0]
            if match["key"] and not in_value:
                path += (next(iter(tomllib.loads(f"{token} = 0"))) if token[0] in "\"'" else token,)
                lines.setdefault(path, line)
            elif token == "=":
                in_value = True
            elif token in ("[", "{") and in_value:
                brackets.append((token, path))
                in_value = token == "["
            elif token in ("]", "}") and brackets:
                path, in_value = brackets.pop()[1], True
            elif token == "[":
                path = ()
            elif token == "]":
                table = path
            elif token == "," and brackets[-1][0] == "{":
                path, in_value = brackets[-1][1], False
            elif token == "\n" and not brackets:
                path, in_value = table, False
            line += token.count("\n")
        return lines

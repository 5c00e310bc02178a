"""Lines for cmd.exe."""

import re

from termbus_taskworker.taskfiles.shells.refusals import no_place_for_arguments, no_place_for_text
from termbus_workercore.system.windows.command_line import quote_for_cmd

_QUOTED_OR_ESCAPED = re.compile(r'"[^"]*"|\^.')
_SEPARATOR = re.compile(r"(?<![<>])&|\|")
_COMMENT = re.compile(r"(?:^|(?<![<>])&)[\s@]*(?:rem(?!\S)|::).*", re.IGNORECASE)
_PLAIN = re.compile(r"[\w./:@+-]*")
_ENDS_OR_ESCAPES_QUOTES = re.compile(r'["%\r\n]|\\$')


def with_arguments(line: str, words: list[str]) -> str:
    outline = _COMMENT.sub("", _outline(line)).rstrip().removesuffix("&").rstrip()
    last = _SEPARATOR.split(outline)[-1].strip()
    if not last or '"' in last or last.endswith((")", "^")):
        raise no_place_for_arguments()
    rest = line[len(outline) :].strip()
    return " ".join([line[: len(outline)], *map(quote_for_cmd, words), *([rest] if rest else [])])


def as_text(before: str, text: str) -> str:
    if _PLAIN.fullmatch(text):
        return text
    outline = _outline(before)
    if '"' in outline:
        if _ENDS_OR_ESCAPES_QUOTES.search(text):
            raise no_place_for_text("cmd.exe cannot take a quote, `%`, line end or last backslash inside other quotes")
        return text
    if outline.endswith("^"):
        raise no_place_for_text("it follows a `^`, so quotes do not protect it")
    return quote_for_cmd(text)


def _outline(line: str) -> str:
    """The line with `_` for each character that is quoted or escaped. A quote that is left has not been closed."""
    return _QUOTED_OR_ESCAPED.sub(lambda match: "_" * len(match[0]), line)

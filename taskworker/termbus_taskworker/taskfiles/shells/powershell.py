"""Lines for PowerShell, which takes typographic quotes for plain ones."""

import re

from termbus_taskworker.taskfiles.shells.refusals import no_place_for_arguments, no_place_for_text

_SINGLE_QUOTE = re.compile("['\u2018-\u201b]")
_SPECIAL_IN_DOUBLE_QUOTES = re.compile('[`$"\u201c-\u201e]')
_QUOTED_OR_COMMENT = re.compile(r"""`.|'[^']*'|"(?:`.|[^"`])*"|(?P<comment><#.*?#>|(?<![^\s;])#[^\n]*)""", re.DOTALL)
# In quotes, `-Name` would be a string and not a parameter. Without them, `1e3` and `0x10` would be numbers.
_PLAIN = re.compile(r"-{0,2}[A-Za-z][A-Za-z0-9_-]*|[1-9][0-9]{0,8}")


def quote(word: str) -> str:
    return word if _PLAIN.fullmatch(word) else f"'{_in_single_quotes(word)}'"


def with_arguments(line: str, words: list[str]) -> str:
    outline = _outline(line).rstrip(" \t\r\n;").removesuffix("&").rstrip()
    if not outline or re.search(r"""['"]|[}|&`]$""", outline):
        raise no_place_for_arguments()
    return f"{line[: len(outline)]} {' '.join(map(quote, words))}{line[len(outline) :]}"


def as_text(before: str, text: str) -> str:
    if not text or _PLAIN.fullmatch(text):
        return text
    outline = _outline(before + "_")
    if outline.endswith(" "):
        return ""
    opened = re.search(r"""@?['"]""", outline)
    if before.endswith(("`", "$")) or (opened and ("@" in opened[0] or "$(" in before[opened.end() :])):
        raise no_place_for_text("it is in a here-string, a subexpression or another place that quotes do not protect")
    if opened:
        return _in_single_quotes(text) if opened[0] == "'" else _SPECIAL_IN_DOUBLE_QUOTES.sub(r"`\g<0>", text)
    # An escape protects neither a wildcard, nor a space or a `~` that starts a word, nor the token `--%`.
    if re.search(r"[*?\[]|^[\s~]|^--%$", text):
        return quote(text)
    # A word that starts with a quote ends at the closing one, so each special character is escaped instead.
    return re.sub(r"[^\w./:\\]", r"`\g<0>", text).replace("`\n", "`n").replace("`\r", "`r")


def _in_single_quotes(text: str) -> str:
    return _SINGLE_QUOTE.sub(r"\g<0>\g<0>", text)


def _outline(line: str) -> str:
    """The line with `_` for what is quoted, and spaces for comments. A quote that is left has not been closed."""
    return _QUOTED_OR_COMMENT.sub(lambda match: (" " if match["comment"] else "_") * len(match[0]), line)

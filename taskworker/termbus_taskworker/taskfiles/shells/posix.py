"""Lines for sh and the shells like it. The quotes that are written here mean the same to fish."""

import re
from dataclasses import dataclass, field

from termbus_taskworker.taskfiles.shells.refusals import no_place_for_arguments, no_place_for_text

# zsh expands a word that starts with `=`.
_PLAIN = re.compile(r"[\w./:@+,-][\w./:@+,=-]*")
_CLOSERS = {"'": "'", '"': '"', "`": "`", "$'": "'", "$(": ")", "(": ")", "$((": "))", "${": "}"}
_TOKEN = re.compile(r"""\\.?|\$\(\(|\$[({']|<<<|.""", re.DOTALL)
_PARAMETER = re.compile(r"\$\{?[@*1-9]")
_HERE_DOCUMENT = re.compile(r"""<<(-?)[ \t]*((?:\\.|'[^']*'|"[^"]*"|[^\s;&|()<>])+)""")
_FUNCTION = re.compile(r"\w\s*\(\s*\)|\bfunction\s")
# The `&` of `2>&1` and `&>log`, and the `|` of `>|log`, belong to a redirection.
_SEPARATOR = re.compile(r"[;\n]|(?<![<>])(?:&(?!>)|\|)")
_TAKES_NO_WORDS = re.compile(r"(?:fi|done|esac|end|\}|\[\[)(?![^\s<>])|(?:\w+=\S*+\s*)*$|.*\)")


def quote(word: str) -> str:
    if _PLAIN.fullmatch(word):
        return word
    # A backslash goes outside the quotes too, since fish reads it as an escape inside them.
    return "'" + re.sub(r"['\\]", r"'\\\g<0>'", word) + "'"


def with_arguments(line: str, words: list[str]) -> str:
    scan = _Scan(line)
    outline, quoted = "".join(scan.outline), " ".join(map(quote, words))
    # In a function, `$1` is the function's own.
    if scan.reads_parameters and not _FUNCTION.search(outline):
        return f"set -- {quoted}; {line}"
    end = len(outline.rstrip(" \t\n;").removesuffix("&").rstrip(" \t"))
    if scan.unclosed or _TAKES_NO_WORDS.match(_SEPARATOR.split(outline[:end])[-1].strip()):
        raise no_place_for_arguments(': write "$@" where they belong')
    return f"{line[:end]} {quoted}{line[end:]}"


def as_text(before: str, text: str) -> str:
    if not text or _PLAIN.fullmatch(text):
        return text
    scan = _Scan(before)
    unclosed = scan.unclosed
    if scan.ends_in_comment:
        return ""
    # The `)` of a `case` pattern looks like the end of a `$(`, and the quotes after that would be misread.
    if set(unclosed) - {"'", '"', "$(", "("} or re.search(r"\$\(.*\bcase\s", before, re.DOTALL):
        raise no_place_for_text("it is in backticks, a here-document or another place where quotes do not protect it")
    if before.endswith("$") and unclosed[-1:] != ["'"]:
        raise no_place_for_text("it follows a `$`, so quotes do not protect it")
    mark = unclosed[-1] if unclosed and unclosed[-1] in "'\"" else ""
    return mark + quote(text) + mark


@dataclass
class _Scan:
    """Follows a line's quotes, substitutions, comments and here-documents."""

    line: str
    outline: list[str] = field(default_factory=list)
    """The line, with `_` for each character that is quoted or substituted, and spaces for what is not a command."""
    unclosed: list[str] = field(default_factory=list)
    """What is open at the line's end, outermost first."""
    ends_in_comment: bool = False
    reads_parameters: bool = False
    _here_documents: list[re.Match[str]] = field(default_factory=list)

    def __post_init__(self) -> None:
        while len(self.outline) < len(self.line):
            self._step(len(self.outline))

    def _step(self, at: int) -> None:
        line, inside = self.line, self.unclosed[-1] if self.unclosed else ""
        if inside and line.startswith(_CLOSERS[inside], at):
            self.unclosed.pop()
            self.outline += ")" if inside == "(" and not self.unclosed else "_" * len(_CLOSERS[inside])
        elif inside == "'":
            self.outline += "_"
        elif inside in ("", "(", "$("):
            self._in_command(at)
        else:
            self._token(at, {'"': ("`", "$(", "$((", "${"), "`": (), "$'": ()}.get(inside, tuple(_CLOSERS)))

    def _in_command(self, at: int) -> None:
        line = self.line
        if line[at] == "#" and (not self.outline or (line[at - 1] in " \t\n;&|(" and line[at - 2 : at - 1] != "\\")):
            comment = line[at:].partition("\n")[0]
            self.outline += " " * len(comment)
            self.ends_in_comment = at + len(comment) == len(line)
        elif here_document := _HERE_DOCUMENT.match(line, at):
            self._here_documents.append(here_document)
            self.outline += "_" * len(here_document[0])
        elif line[at] == "\n" and self._here_documents:
            self._skip_here_documents(at)
        else:
            self._token(at, tuple(_CLOSERS))

    def _token(self, at: int, openers: tuple[str, ...]) -> None:
        token = match[0] if (match := _TOKEN.match(self.line, at)) else ""
        if token == "$'" and token not in openers:
            token = "$"
        self.reads_parameters |= bool(_PARAMETER.match(self.line, at))
        if token == "\\\n":
            self.outline += "  "
        else:
            self.outline += token if not self.unclosed and len(token) == 1 else "_" * len(token)
        if token in openers or token == "\\":
            self.unclosed.append(token)

    def _skip_here_documents(self, at: int) -> None:
        end = at
        for here_document in self._here_documents:
            delimiter = re.sub(r"""['"\\]""", "", here_document[2])
            indent = r"\t*" if here_document[1] else ""
            if not (last := re.compile(rf"\n{indent}{re.escape(delimiter)}(?![^\n])").search(self.line, end)):
                self.unclosed.append("<<")
                end = len(self.line)
                break
            end = last.end()
        self._here_documents.clear()
        self.outline += "\n" + " " * (end - at - 1)

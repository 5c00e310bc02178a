"""The command line of a shell task, quoted as VS Code quotes it for a POSIX shell."""

import re
import shlex
from collections.abc import Callable

from termbus_taskworker.taskfiles.vscode.schema import Entry, Quoted, text_of

_PROTECTED = re.compile(r"""\\.|'[^']*'?|"[^"]*"?""", re.DOTALL)


def command_line(entry: Entry, fill: Callable[[str], str]) -> str:
    written = text_of(entry.command)
    # A command with no arguments is a whole line, unless it is one word that only a variable puts a space into.
    if not entry.args and not isinstance(entry.command, Quoted) and len(_PROTECTED.sub("_", written).split()) > 1:
        return fill(written)
    return " ".join(_quoted(word, fill(text_of(word))) for word in (entry.command, *entry.args))


def _quoted(word: object, text: str) -> str:
    if not isinstance(word, Quoted):
        # Only a bare space calls for quotes, so `&&`, `*.c` and `$HOME` keep their meaning.
        already = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
        return shlex.quote(text) if " " in _PROTECTED.sub("", text) and not already else text
    if word.quoting == "escape":
        return re.sub(r"""[ "']""", r"\\\g<0>", text)
    return f'"{text}"' if word.quoting == "weak" else shlex.quote(text)

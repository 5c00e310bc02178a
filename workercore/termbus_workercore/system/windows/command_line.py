"""From an argv to the one string that Windows starts a process with. No I/O."""

import errno
import ntpath
import re
from collections.abc import Sequence
from subprocess import list2cmdline

SHELL_FLAGS = ["/d", "/s", "/c"]
"""cmd.exe's flags for: skip AutoRun commands, remove only the outer pair of quotes, and run what follows."""

_SCRIPT_SUFFIXES = (".cmd", ".bat")
_CMD_MAX_CHARACTERS = 8191
_NEEDS_NO_QUOTES = re.compile(r"[A-Za-z0-9#$*+\-./:?@\\_]+")
_BEFORE_QUOTE_OR_END = re.compile(r'\\+(?="|\Z)')
# cmd.exe has no escape for `%` inside quotes. This is a `%` and then an empty slice of the variable `cd`, which uses
# up the `%` signs that could have enclosed a name.
_PERCENT = "%%cd:~,%"


def command_line(program: str, arguments: Sequence[str], cmd: str) -> tuple[str, str]:
    """The executable to start for `program`, and what follows its name on the command line. `cmd` is cmd.exe's path.

    Windows passes one string and each program splits it by its own rules, so there are three cases:

    - A .cmd or .bat file is run by cmd.exe, to which `a&b` is two commands and `%PATH%` a variable. So any argument
      that has a special character goes in quotes, with its own quotes doubled and each `%` escaped, and `!` is turned
      off. A script that hands on `%*`, as npm's do, gives its program each argument as it was.
    - cmd.exe with flags that end in SHELL_FLAGS, and one more argument, is a shell line, which is passed untouched.
    - Anything else is quoted for the C runtime, as `subprocess` does it.

    cmd.exe drops what follows a line end, and cannot take a long line. Both raise OSError.
    """
    if program.rstrip(". ").lower().endswith(_SCRIPT_SUFFIXES):
        line = " ".join([_quoted(program), *map(quote_for_cmd, arguments)])
        return cmd, _for_cmd(cmd, ["/e:on", "/v:off", *SHELL_FLAGS], line)
    flags = list(arguments[:-1])
    is_shell_line = flags[-len(SHELL_FLAGS) :] == SHELL_FLAGS and all(flag.startswith("/") for flag in flags)
    if ntpath.basename(program).lower() == "cmd.exe" and is_shell_line:
        return program, _for_cmd(program, flags, arguments[-1].strip("\r\n"))
    return program, list2cmdline(arguments)


def quote_for_cmd(word: str) -> str:
    return word if _NEEDS_NO_QUOTES.fullmatch(word) else _quoted(word)


def _quoted(word: str) -> str:
    # The C runtime halves the backslashes that come before a quote.
    doubled = _BEFORE_QUOTE_OR_END.sub(r"\g<0>\g<0>", word).replace('"', '""')
    return f'"{doubled.replace("%", _PERCENT)}"'


def _for_cmd(cmd: str, flags: list[str], line: str) -> str:
    if "\n" in line or "\r" in line:
        raise OSError(errno.EINVAL, "cmd.exe cannot take a line end: use one line, or pass the text in a file")
    arguments = " ".join([*flags, f'"{line}"'])
    if len(f'"{cmd}" {arguments}') > _CMD_MAX_CHARACTERS:
        raise OSError(errno.E2BIG, f"cmd.exe takes at most {_CMD_MAX_CHARACTERS} characters: pass the text in a file")
    return arguments

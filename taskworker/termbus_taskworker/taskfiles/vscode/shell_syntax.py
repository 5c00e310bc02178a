"""How VS Code gives each kind of shell a command line, and how it quotes for each."""

import re
import shlex
from collections.abc import Callable
from typing import NamedTuple

from termbus_taskworker.taskfiles.shells import cmd, posix, powershell
from termbus_taskworker.taskfiles.shells.dialect import Dialect, dialect_of
from termbus_workercore.system.windows.command_line import SHELL_FLAGS


class ShellSyntax(NamedTuple):
    dialect: Dialect
    flags: Callable[[list[str], bool], list[str]]
    """From the flags that the task gives, and whether it names the shell too, all that precede the line."""
    quoted_or_escaped: re.Pattern[str]
    """Matches the parts of a word in which a space needs no further quotes."""
    strong: Callable[[str], str]
    escape: Callable[[str], str]
    call_operator: str = ""
    """What must precede a quoted command, so that it is run and not taken for a string."""


def _dash_c(given: list[str], named: bool) -> list[str]:
    return given if (named and given) or "-c" in given else [*given, "-c"]


def _cmd_flags(given: list[str], named: bool) -> list[str]:
    """These must end in SHELL_FLAGS, or the quotes in the line would be escaped in a way that cmd.exe does not know."""
    return [*(flag for flag in given if flag.lower() not in SHELL_FLAGS), *SHELL_FLAGS]


def in_double_quotes(text: str) -> str:
    return f'"{text}"'


POSIX = ShellSyntax(
    posix,
    _dash_c,
    re.compile(r"""\\.|'[^']*'?|"[^"]*"?""", re.DOTALL),
    strong=shlex.quote,
    escape=lambda text: re.sub(r"""[ "']""", r"\\\g<0>", text),
)
_POWERSHELL = ShellSyntax(
    powershell,
    _dash_c,
    re.compile(r"""`.|'[^']*'?|"[^"]*"?""", re.DOTALL),
    strong=lambda text: "'" + text.replace("'", "''") + "'",
    escape=lambda text: re.sub(r"""[ "'()]""", r"`\g<0>", text),
    call_operator="& ",
)
_CMD = ShellSyntax(cmd, _cmd_flags, re.compile(r'"[^"]*"?'), strong=in_double_quotes, escape=in_double_quotes)


def syntax_of(program: str) -> ShellSyntax:
    return next(syntax for syntax in (POSIX, _POWERSHELL, _CMD) if syntax.dialect is dialect_of(program))

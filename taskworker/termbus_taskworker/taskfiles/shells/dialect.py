"""What termbus knows of each kind of shell. The name of the program tells the kind."""

import ntpath
from typing import Protocol

from termbus_taskworker.taskfiles.shells import cmd, posix, powershell
from termbus_workercore import system


class Dialect(Protocol):
    """Both functions raise TermbusError where the shell would not take the result as text."""

    def with_arguments(self, line: str, words: list[str]) -> str:
        """The line, with these words for its last command."""

    def as_text(self, before: str, text: str) -> str:
        """How `text` is written in a line that starts with `before`, which may have left quotes open."""


def dialect_of(program: str) -> Dialect:
    name = ntpath.basename(program).lower().removesuffix(".exe")
    dialects: dict[str, Dialect] = {"cmd": cmd, "powershell": powershell, "pwsh": powershell}
    return dialects.get(name, posix)


def with_arguments(command: list[str] | str, words: list[str]) -> list[str] | str:
    """Adds words to an argv, or to a line for the system shell."""
    if isinstance(command, list):
        return [*command, *words]
    return dialect_of(system.shell_argv(command)[0]).with_arguments(command, words) if words else command

"""The `${...}` variables of tasks.json."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.tasks import TaskInput
from termbus_taskworker.taskfiles.file_text import parse_json, read_text
from termbus_taskworker.taskfiles.shells.dialect import Dialect

_SETTINGS = ".vscode/settings.json"
_VARIABLE = re.compile(r"\$\{([^{}]*)\}")
# An input's name in hexadecimal, so that quoting leaves it alone, between NULs, which no other text can hold.
_PLACEHOLDER = re.compile(r"\0([0-9a-f]*)\0")
_EDITOR_VARIABLES = frozenset({
    "file", "fileBasename", "fileBasenameNoExtension", "fileDirname", "fileDirnameBasename", "fileExtname",
    "fileWorkspaceFolder", "fileWorkspaceFolderBasename", "relativeFile", "relativeFileDirname", "lineNumber",
    "columnNumber", "selectedText", "execPath", "execInstallFolder", "extensionInstallFolder", "command",
})  # fmt: skip


class Variables:
    def __init__(
        self, folder: Path, environment: Mapping[str, str], answer: Callable[[str], tuple[TaskInput, str]]
    ) -> None:
        """`answer` gives the input of a name, and its value."""
        self.environment = environment
        self._answer = answer
        self._folder = folder
        self._predefined = {
            **dict.fromkeys(("workspaceFolder", "workspaceRoot", "cwd"), str(folder)),
            **dict.fromkeys(("workspaceFolderBasename", "workspaceRootFolderName"), folder.name),
            **dict.fromkeys(("pathSeparator", "/"), os.sep),
            "userHome": environment.get("HOME") or os.path.expanduser("~"),
        }

    def fill(self, text: str) -> str:
        return _PLACEHOLDER.sub(lambda match: self._input_value(match[1])[1], self.fill_for_shell(text))

    def fill_for_shell(self, text: str) -> str:
        """Leaves a placeholder for what a user types, since only the whole line tells how that must be quoted."""
        return _VARIABLE.sub(self._value, text)

    def finish_line(self, line: str, dialect: Dialect) -> str:
        finished, *rest = _PLACEHOLDER.split(line)
        for placeholder, after in zip(rest[::2], rest[1::2], strict=True):
            wanted, value = self._input_value(placeholder)
            try:
                finished += dialect.as_text(finished, value) + after
            except TermbusError as error:
                raise TermbusError(error.code, f"the value of ${{input:{wanted.name}}} is refused: {error}") from None
        return finished

    def _value(self, match: re.Match[str]) -> str:
        kind, _, argument = match[1].partition(":")
        if kind == "env" and argument:
            return self.environment.get(argument, "")
        if kind == "input":
            return self._input(argument)
        if kind == "config" and argument:
            return _VARIABLE.sub(self._in_setting, self._setting(argument))
        if kind in self._predefined:
            if argument not in ("", self._folder.name):
                raise TermbusError("INVALID", f"{match[0]} is another folder of a VS Code workspace")
            return self._predefined[kind]
        if kind in _EDITOR_VARIABLES:
            raise TermbusError("INVALID", f"{match[0]} has a value only inside VS Code")
        # As in VS Code, any other is left for the shell.
        return match[0]

    def _input(self, name: str) -> str:
        # An option is the file's own text, and may be meant as several words, as `--release --locked` is.
        wanted, _ = self._answer(name)
        placeholder = name.encode().hex()
        return self._input_value(placeholder)[1] if wanted.options else f"\0{placeholder}\0"

    def _input_value(self, placeholder: str) -> tuple[TaskInput, str]:
        wanted, value = self._answer(bytes.fromhex(placeholder).decode())
        is_from_the_file = value == wanted.default or value in wanted.options
        return wanted, _VARIABLE.sub(self._in_input, value) if is_from_the_file else value

    def _in_input(self, match: re.Match[str]) -> str:
        if match[1].startswith(("input:", "config:")):
            raise TermbusError("INVALID", f"an input's default or option refers to {match[0]}: give a value instead")
        return self._value(match)

    def _in_setting(self, match: re.Match[str]) -> str:
        if match[1].startswith("config:"):
            raise TermbusError("INVALID", f"a setting in {_SETTINGS} refers to another, {match[0]}")
        return self._value(match)

    def _setting(self, name: str) -> str:
        text = read_text(self._folder, _SETTINGS)
        value = parse_json(text.content, _SETTINGS).get(name) if text else None
        if not isinstance(value, str | int):
            raise TermbusError("INVALID", f"${{config:{name}}} is not a text or a whole number in {_SETTINGS}")
        return value if isinstance(value, str) else str(value).lower()

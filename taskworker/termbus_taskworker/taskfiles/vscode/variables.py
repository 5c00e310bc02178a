"""The `${...}` variables of tasks.json."""

import os
import re
import shlex
from pathlib import Path

from termbus_contracts.errors import TermbusError
from termbus_taskworker.taskfiles.task import Surroundings
from termbus_taskworker.taskfiles.text import parse_json, read_text

_SETTINGS = ".vscode/settings.json"
_VARIABLE = re.compile(r"\$\{([^{}]*)\}")
_OF_THE_EDITOR = frozenset({
    "file", "fileBasename", "fileBasenameNoExtension", "fileDirname", "fileDirnameBasename", "fileExtname",
    "fileWorkspaceFolder", "fileWorkspaceFolderBasename", "relativeFile", "relativeFileDirname", "lineNumber",
    "columnNumber", "selectedText", "execPath", "execInstallFolder", "extensionInstallFolder", "command", "input",
})  # fmt: skip


class Variables:
    """Fills in one task's variables, and remembers the secrets that it has put in."""

    def __init__(self, folder: Path, around: Surroundings) -> None:
        self._folder = folder
        self._around = around
        self._secrets: dict[str, str] = {}
        self._plain = {
            **dict.fromkeys(("workspaceFolder", "workspaceRoot", "cwd"), str(folder)),
            **dict.fromkeys(("workspaceFolderBasename", "workspaceRootFolderName"), folder.name),
            **dict.fromkeys(("pathSeparator", "/"), os.sep),
            "userHome": around.variables.get("HOME") or os.path.expanduser("~"),
        }

    def fill(self, text: str) -> str:
        return _VARIABLE.sub(self._value, text)

    def without_secrets(self, argv: list[str]) -> str | None:
        """If `argv` holds a secret: a shell line that executes it, and takes the secret from the environment.

        A run's argv is listed, and its environment is not.
        """
        names = {value: name for name, value in self._secrets.items()}
        secret = re.compile("(" + "|".join(map(re.escape, sorted(names, key=len, reverse=True))) + ")")
        if not names or not any(map(secret.search, argv)):
            return None

        def spelled(word: str) -> str:
            parts = filter(None, secret.split(word))
            return "".join(f'"${{{names[part]}}}"' if part in names else shlex.quote(part) for part in parts) or "''"

        return "exec " + " ".join(map(spelled, argv))

    def _value(self, match: re.Match[str]) -> str:
        kind, _, argument = match[1].partition(":")
        if kind == "env" and argument:
            value = self._around.variables.get(argument, "")
            if value and argument.isidentifier() and self._around.is_secret(argument):
                self._secrets[argument] = value
            return value
        if kind == "config" and argument:
            return _VARIABLE.sub(self._in_setting, self._setting(argument))
        if kind in self._plain:
            if argument not in ("", self._folder.name):
                raise TermbusError("INVALID", f"{match[0]} is another folder of a VS Code workspace")
            return self._plain[kind]
        if kind in _OF_THE_EDITOR:
            raise TermbusError("INVALID", f"{match[0]} has a value only inside VS Code")
        # As in VS Code, any other is left for the shell.
        return match[0]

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

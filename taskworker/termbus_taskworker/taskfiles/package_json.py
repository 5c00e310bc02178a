"""The scripts in package.json. They run through the package manager, which supplies their hooks and their PATH."""

import os
import shlex
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.tasks import TaskDefinition
from termbus_taskworker.taskfiles.file_text import file_error, line_at, parse_json, read_text
from termbus_taskworker.taskfiles.task import Invocation, ParsedFile, Task

FILE = "package.json"

# npm's lock files come last: beside another lock file, they are most often left over from a stray `npm install`.
_LOCK_FILES = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
_COMMENT_PREFIXES = ("//", "#")


def parse(text: str, folder: Path) -> ParsedFile:
    scripts = parse_json(text, FILE).get("scripts") or {}
    if not isinstance(scripts, dict):
        raise file_error(
            FILE, line_at(text, text.find('"scripts"')), "`scripts` must be an object of names and commands"
        )
    manager = package_manager(folder)
    named = ((name, command) for name, command in scripts.items() if not name.startswith(_COMMENT_PREFIXES))
    return ParsedFile([_task(name, command, manager) for name, command in named])


def _task(name: str, command: Any, manager: str) -> Task:
    if not isinstance(command, str):
        return Task(name, problem=f"{FILE}: a script must be one string")
    try:
        argv = script_argv(manager, name, [])
        return Task(name, command or shlex.join(argv), partial(_define, manager, name))
    except TermbusError as error:
        return Task(name, command, problem=f"{FILE}: {error}")


def _define(manager: str, script: str, invocation: Invocation) -> TaskDefinition:
    return TaskDefinition(argv=script_argv(manager, script, invocation.args))


def script_argv(manager: str, script: str, args: list[str]) -> list[str]:
    if manager not in _LOCK_FILES.values():
        raise TermbusError("INVALID", f"the `packageManager` {manager[:40]!r} is not one of npm, pnpm, yarn and bun")
    if script.startswith("-"):
        raise TermbusError("INVALID", f"{manager} would take a name that starts with `-` for an option: rename it")
    # npm takes options for its own until `--`, and bun drops a first `--`. pnpm and yarn hand it on to the script.
    return [manager, "run", script, *(["--"] if args and manager in ("npm", "bun") else []), *args]


def offers(folder: Path, script: str) -> bool:
    """Whether there is a package in the folder, and `script` is `install` or one of its scripts."""
    with suppress(TermbusError):
        if text := read_text(folder, FILE):
            scripts = parse_json(text.content, FILE).get("scripts")
            return script == "install" or (isinstance(scripts, dict) and script in scripts)
    return False


def package_manager(folder: Path) -> str:
    """Looks upwards for a package that names or locks a manager, since in a monorepo only the top one does."""
    for candidate in (folder, *folder.parents):
        if os.path.isfile(candidate / FILE):
            locked = (manager for name, manager in _LOCK_FILES.items() if os.path.exists(candidate / name))
            if manager := _declared_manager(candidate) or next(locked, None):
                return manager
        if os.path.exists(candidate / ".git"):
            break
    return "npm"


def _declared_manager(folder: Path) -> str | None:
    with suppress(TermbusError):
        text = read_text(folder, FILE)
        if text and isinstance(declared := parse_json(text.content, FILE).get("packageManager"), str):
            return declared.strip().partition("@")[0]
    return None

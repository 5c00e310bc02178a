"""The tasks of poe and the scripts of pdm, in pyproject.toml."""

import os
import sys
from pathlib import Path
from typing import Any

from termbus_taskworker.taskfiles.file_text import file_error, parse_toml
from termbus_taskworker.taskfiles.task import ParsedFile, Task, tool_task

FILE = "pyproject.toml"

_PROJECTS_OWN_POE = r".venv\Scripts\poe.exe" if sys.platform == "win32" else ".venv/bin/poe"


def parse_poe(text: str, folder: Path) -> ParsedFile:
    poe = _tool_table(text, "poe")
    groups = _table(poe, "groups")
    tables = [poe, *(_table(groups, name) for name in groups)]
    # poe is most often one of the project's own dependencies, and its environment need not be active.
    program = _PROJECTS_OWN_POE if os.path.isfile(folder / _PROJECTS_OWN_POE) else "poe"
    written = {name: task for table in tables for name, task in _table(table, "tasks").items()}
    # poe refuses to run a task whose name starts with `_`.
    return ParsedFile([_task(name, task, [program, name]) for name, task in written.items() if name[:1] != "_"])


def parse_pdm(text: str, folder: Path) -> ParsedFile:
    parsed = ParsedFile()
    for name, script in _table(_tool_table(text, "pdm"), "scripts").items():
        # `_` holds the options that all scripts share. pdm drops a `--` that comes first among the arguments.
        if name != "_":
            task = _task(name, script, ["pdm", "run", name], before_args=("--",))
            (parsed.unlisted if name.startswith("_") else parsed.tasks).append(task)
    return parsed


def _task(name: str, written: Any, argv: list[str], before_args: tuple[str, ...] = ()) -> Task:
    task = tool_task(name, argv, before_args)
    command = written.get("cmd") or written.get("shell") if isinstance(written, dict) else written
    if isinstance(command, str) and command.strip():
        task.command = command.strip()
    if name.startswith("-"):
        task.problem = f"{FILE}: a name that starts with `-` would be taken for an option: rename it"
    return task


def _tool_table(text: str, tool: str) -> dict[str, Any]:
    # Most of these files have no tasks, and a mistake in such a one is no concern of a listing.
    return _table(_table(parse_toml(text, FILE), "tool"), tool) if tool in text else {}


def _table(parent: dict[str, Any], key: str) -> dict[str, Any]:
    if not isinstance(table := parent.get(key, {}), dict):
        raise file_error(FILE, None, f"`{key}` must be a table")
    return table

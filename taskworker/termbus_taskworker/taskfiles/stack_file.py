"""Which file defines a folder's stack, and the processes in it."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import partial
from pathlib import Path

from termbus_contracts.errors import TermbusError
from termbus_taskworker.taskfiles import procfile, termbus_toml
from termbus_taskworker.taskfiles.file_text import file_error, parse_toml, read_text
from termbus_taskworker.taskfiles.process import Process
from termbus_taskworker.taskfiles.process_table import read_process
from termbus_taskworker.taskfiles.toml_lines import TomlLines

WHERE_STACKS_ARE = "[processes] in termbus.toml, a Procfile.dev or a Procfile"

_PROCFILES = ("Procfile.dev", procfile.FILE)


@dataclass
class StackFile:
    name: str
    processes: dict[str, Process] = field(default_factory=dict)
    problem: str | None = None
    """A fault that belongs to no one process."""
    warnings: list[str] = field(default_factory=list)

    @property
    def problems(self) -> list[str]:
        return list(filter(None, [self.problem, *(process.problem for process in self.processes.values())]))


def read_stack(folder: Path) -> StackFile | None:
    """A file with a fault is still the stack's file: a typo must not bring up another file's processes."""
    readers: dict[str, Callable[[Path, str], StackFile | None]]
    readers = {termbus_toml.FILE: _from_toml, **dict.fromkeys(_PROCFILES, _from_procfile)}
    for name, read in readers.items():
        try:
            if os.path.lexists(folder / name) and (stack := read(folder, name)):
                return stack
        except TermbusError as error:
            return StackFile(name, problem=error.message)
    return None


def _from_toml(folder: Path, name: str) -> StackFile | None:
    if (text := read_text(folder, name)) is None or "proc" not in text.content.lower():
        return None
    document, lines = parse_toml(text.content, name), TomlLines(text.content)
    tables = document.get("processes", {})
    if not isinstance(tables, dict):
        raise termbus_toml.misplaced(text.content, "processes")
    for key in document:
        if key not in termbus_toml.TABLES and (tables or get_close_matches(key.lower(), ["processes"])):
            raise termbus_toml.misplaced(text.content, key)
    processes = {key: read_process(key, tables[key], partial(lines.line, "processes", key)) for key in tables}
    return StackFile(name, processes) if processes else None


def _from_procfile(folder: Path, name: str) -> StackFile | None:
    if (text := read_text(folder, name)) is None:
        return None
    stack = StackFile(name)
    processes, stack.warnings = procfile.parse_processes(text.content, folder, name)
    for process in processes:
        if (first := stack.processes.setdefault(process.name, process)) is not process:
            raise process.error(f"{process.name!r} is already the name of the process on line {first.line_of()}")
    if not processes:
        raise file_error(name, 1, "it has no process: expected lines of `name: command`")
    return stack

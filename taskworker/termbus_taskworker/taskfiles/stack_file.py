"""Which file defines a folder's stack, and the processes in it."""

from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import partial
from pathlib import Path

from termbus_contracts.errors import TermbusError
from termbus_taskworker.taskfiles import foreman, procfile, termbus_toml
from termbus_taskworker.taskfiles.file_text import file_error, parse_toml, read_text
from termbus_taskworker.taskfiles.process import Process
from termbus_taskworker.taskfiles.process_table import read_process
from termbus_taskworker.taskfiles.toml_lines import TomlLines

WHERE_STACKS_ARE = "[processes] in termbus.toml, a Procfile.dev or a Procfile"

_PROCFILES = ("Procfile.dev", procfile.FILE)
_MAX_WARNINGS = 10


@dataclass
class StackFile:
    processes: dict[str, Process] = field(default_factory=dict)
    problem: str | None = None
    """A fault that belongs to no one process."""
    warnings: list[str] = field(default_factory=list)
    is_procfile: bool = False

    @property
    def problems(self) -> list[str]:
        return list(filter(None, [self.problem, *(process.problem for process in self.processes.values())]))


def read_stack(folder: Path) -> StackFile | None:
    """A file with a fault is still the stack's file: a typo must not bring up another file's processes."""
    for read in (_from_toml, _from_procfile):
        try:
            if stack := read(folder):
                return stack
        except TermbusError as error:
            return StackFile(problem=error.message, is_procfile=read is _from_procfile)
    return None


def _from_toml(folder: Path) -> StackFile | None:
    if (text := read_text(folder, termbus_toml.FILE)) is None:
        return None
    try:
        document, lines = parse_toml(text.content, termbus_toml.FILE), TomlLines(text.content)
    except TermbusError:
        if "process" in text.content.lower():
            raise
        return None
    tables = document.get("processes", {})
    if not isinstance(tables, dict):
        raise termbus_toml.misplaced(text.content, "processes")
    for key in document:
        if key not in termbus_toml.TABLES and (tables or get_close_matches(key.lower(), ["processes"])):
            raise termbus_toml.misplaced(text.content, key)
    processes = {key: read_process(key, tables[key], partial(lines.line, "processes", key)) for key in tables}
    return StackFile(processes) if processes else None


def _from_procfile(folder: Path) -> StackFile | None:
    options = foreman.read_options(folder)
    names = [named.value] if (named := options.get("procfile")) else _PROCFILES
    for name in names:
        if text := read_text(folder, name):
            break
    else:
        if named:
            raise file_error(foreman.OPTIONS_FILE, named.line, f"the Procfile {name} does not exist in {folder}")
        return None
    stack = StackFile(is_procfile=True)
    processes, stack.warnings = foreman.read_processes(text.content, folder, name, options)
    for process in processes:
        if (first := stack.processes.setdefault(process.name, process)) is not process:
            raise process.error(f"{process.name!r} is already the name of the process on line {first.line_of()}")
    if not processes:
        raise file_error(name, 1, "it has no process: expected lines of `name: command`, not indented")
    del stack.warnings[_MAX_WARNINGS:]
    return stack

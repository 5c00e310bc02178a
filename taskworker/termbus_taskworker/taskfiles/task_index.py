"""Reads all the task files of one folder, gives each task a unique name, and finds tasks by name."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from difflib import get_close_matches
from functools import cached_property
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from termbus_contracts import wire
from termbus_contracts.errors import TermbusError, printable
from termbus_contracts.fields import Label
from termbus_taskworker.taskfiles import justfile, makefile, package_json, procfile, pyproject, termbus_toml
from termbus_taskworker.taskfiles.file_text import file_error, read_text
from termbus_taskworker.taskfiles.process import PROCESS_PREFIX, Process
from termbus_taskworker.taskfiles.stack_file import StackFile, read_stack
from termbus_taskworker.taskfiles.task import ParsedFile, Task
from termbus_taskworker.taskfiles.vscode import tasks_json

# These keep a listing quick and readable, whatever a generated file holds.
MAX_TASKS_PER_FILE = 1000
MAX_PROBLEMS_PER_FILE = 10
_MAX_SUGGESTION_SEARCHES = 20


class _Source(NamedTuple):
    prefix: str
    files: tuple[str, ...]
    """The first of these that exists is read."""
    parse: Callable[[str, Path], ParsedFile]
    overrides: bool = False
    """A task that it names `npm: build` takes that name from the script `build`, as VS Code's own entries do."""
    decoding_errors: str = "strict"


# When two files have a task of the same name, the earlier file's keeps the name, and the other gets its prefix.
_SOURCES = (
    _Source("termbus", (termbus_toml.FILE,), termbus_toml.parse, overrides=True),
    _Source("npm", (package_json.FILE,), package_json.parse, overrides=True),
    _Source("vscode", (tasks_json.FILE,), tasks_json.parse, overrides=True),
    _Source("procfile", (procfile.FILE,), procfile.parse, overrides=True),
    # make reads bytes, so an old Makefile may have comments in any encoding.
    _Source("make", makefile.FILES, makefile.parse, decoding_errors="replace"),
    _Source("just", justfile.FILES, justfile.parse),
    _Source("poe", (pyproject.FILE,), pyproject.parse_poe),
    _Source("pdm", (pyproject.FILE,), pyproject.parse_pdm),
)
_PREFIXES = {source.prefix for source in _SOURCES}
_WHERE_TASKS_ARE = "termbus.toml, package.json, .vscode/tasks.json, Procfile, Makefile, justfile, pyproject.toml"
# Anything that could be a task's name, in a file that does not parse: a quoted string, or a TOML header's last part.
_POSSIBLE_NAME = re.compile(r"""(?<=["'.])[^"'\n\]]{1,200}(?=["'\]])""")


def has_task_file(folder: Path) -> bool:
    return any(os.path.exists(folder / file) for source in _SOURCES for file in source.files)


class TaskIndex:
    def __init__(self, folder: Path, start: Path) -> None:
        """`start` is the folder that was asked about: this one, or one beneath it."""
        self.folder = folder
        self.way_up = "../" * len(start.relative_to(folder).parts)
        self.tasks: dict[str, Task] = {}
        self.problems: list[str] = []
        self._by_prefix_and_name: dict[tuple[str, str], Task] = {}
        self._unlisted: dict[str, Task] = {}
        # Names that an unparsable file may define. A typo there must not make `deploy` run another file's task.
        self._reserved: set[str] = set()
        self._similar: dict[str, list[str]] = {}
        for task in [unlisted for source in _SOURCES for unlisted in self._read(source)]:
            self._add_unlisted(task)
        # Two sources that share a file report its problem twice.
        self.problems = [self.way_up + problem for problem in dict.fromkeys(self.problems)]

    def claims(self, name: str) -> bool:
        """Whether the name is a task's here, or may be one in a file that does not parse."""
        prefix, _, rest = name.partition(":")
        return bool(self._lookup(name)) or name in self._reserved or (prefix in _PREFIXES and rest in self._reserved)

    def find(self, name: str) -> Task:
        if task := self._lookup(name):
            return task
        raise self.not_found(name, str(self.folder))

    def not_found(self, name: str, where: str) -> TermbusError:
        return TermbusError("NOT_FOUND", f"there is no task {name!r} in {where}{self.suggestion(name)}")

    def dependency(self, task: Task, name: str) -> Task | None:
        """What `name` means in the `needs` of `task`: a task in the same file, any other task, or else a process."""
        if name.startswith(PROCESS_PREFIX) and (process := self.process(name.removeprefix(PROCESS_PREFIX))):
            return process
        found = self._by_prefix_and_name.get((task.prefix, name)) or self._lookup(name)
        return found or (None if self.claims(name) else self.process(name))

    @cached_property
    def stack(self) -> StackFile | None:
        return read_stack(self.folder)

    def process(self, name: str) -> Process | None:
        return self.stack.processes.get(name) if self.stack else None

    def unknown_need(self, name: str) -> str:
        """What to add to the error for a name in `needs` that means nothing."""
        if self.stack and self.stack.problem and self.stack.problem not in self.problems:
            return f"which is not a task, and the processes cannot be read: {self.stack.problem}"
        processes, bare = list(self.stack.processes if self.stack else ()), name.removeprefix(PROCESS_PREFIX)
        if not self.similar(name) and (similar := get_close_matches(bare, processes, n=1)):
            return f"which is not a task or a process: did you mean {PROCESS_PREFIX + similar[0]!r}?{self._unread()}"
        if bare != name:
            return "which is not a process: " + (f"there are {', '.join(processes)}" if processes else "there are none")
        return f"which is not a task{' or a process' if processes else ''}{self.suggestion(name)}"

    def similar(self, name: str) -> list[str]:
        if name not in self._similar and len(self._similar) < _MAX_SUGGESTION_SEARCHES:
            alike = [known for known in self.tasks if name.lower() in re.split(r":\s*", known.lower())]
            self._similar[name] = list(dict.fromkeys([*alike[:3], *get_close_matches(name, self.tasks)]))
        return self._similar.get(name, [])

    def suggestion(self, name: str) -> str:
        """What to add to the error for an unknown name: similar names, or where to look for tasks."""
        if similar := self.similar(name):
            suggestion = f": did you mean {' or '.join(map(repr, similar))}?"
        elif self.tasks:
            suggestion = ": `termbus task` lists them"
        else:
            suggestion = f": tasks come from {_WHERE_TASKS_ARE}"
        return suggestion + self._unread()

    def _unread(self) -> str:
        return f" (not read: {'; '.join(self.problems)})" if self.problems else ""

    def _lookup(self, name: str) -> Task | None:
        prefix, _, rest = name.partition(":")
        # VS Code writes `npm: build`, with a space.
        by_prefix = self._by_prefix_and_name.get((prefix, rest.removeprefix(" ")))
        return self.tasks.get(name) or by_prefix or self._unlisted.get(name)

    def _read(self, source: _Source) -> list[Task]:
        """Adds the source's tasks, and returns its unlisted ones."""
        file, text = _file_of(source, self.folder), None
        try:
            text = read_text(self.folder, file, source.decoding_errors)
            parsed = source.parse(text.content, self.folder) if text else ParsedFile()
        except TermbusError as error:
            self.problems.append(error.message)
            self._reserved.update(_POSSIBLE_NAME.findall(text.content if text else ""))
            return []
        self.problems += parsed.problems[:MAX_PROBLEMS_PER_FILE]
        if len(parsed.tasks) > MAX_TASKS_PER_FILE:
            self.problems.append(file_error(file, None, f"only its first {MAX_TASKS_PER_FILE} tasks are read").message)
        for task in parsed.tasks + parsed.unlisted:
            task.source, task.prefix = file, source.prefix
            task.id = self._id(f"{source.prefix}:{task.name}")
        for task in parsed.tasks[:MAX_TASKS_PER_FILE]:
            self._add(source, task)
        return parsed.unlisted

    def _add(self, source: _Source, task: Task) -> None:
        written = task.name
        qualified = f"{source.prefix}:{written}"
        repeated = (source.prefix, written) in self._by_prefix_and_name
        names = chain([] if repeated else [written, qualified], (f"{qualified}:{number}" for number in count(2)))
        is_taken = self.tasks.get if source.overrides else self._lookup
        task.name = next(name for name in names if not is_taken(name) and name not in self._reserved)
        if repeated:
            task.id = self._id(task.name)
        try:
            wire.validate(task.name, Label, f"{task.source}: its name cannot be used")
        except TermbusError as error:
            task.problem = error.message
        self.tasks[task.name] = task
        self._by_prefix_and_name.setdefault((source.prefix, written), task)

    def _id(self, qualified_name: str) -> str:
        return printable(f"{self.folder}#{qualified_name}")

    def _add_unlisted(self, task: Task) -> None:
        names = (task.name, f"{task.prefix}:{task.name}")
        if free := [name for name in names if not self._lookup(name) and name not in self._reserved]:
            task.name = free[0]
            self._unlisted |= dict.fromkeys(free, task)


def _file_of(source: _Source, folder: Path) -> str:
    present = [file for file in source.files if os.path.exists(folder / file)]
    if len(present) > 1:
        # Where letter case does not count, `makefile` and `Makefile` are one file, and the folder tells its real name.
        with suppress(OSError):
            present = [file for file in present if file in os.listdir(folder)] or present
    return (present or source.files)[0]

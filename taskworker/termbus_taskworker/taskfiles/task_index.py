"""Reads all the task files of one folder, gives each task a unique name, and finds tasks by name."""

import os
import re
from collections.abc import Callable
from difflib import get_close_matches
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from termbus_contracts import wire
from termbus_contracts.errors import TermbusError
from termbus_contracts.fields import Label
from termbus_taskworker.taskfiles import package_json, procfile, termbus_toml
from termbus_taskworker.taskfiles.file_text import file_error, read_text
from termbus_taskworker.taskfiles.task import ParsedFile, Task
from termbus_taskworker.taskfiles.vscode import tasks_json

# These keep a listing quick and readable, whatever a generated file holds.
MAX_TASKS_PER_FILE = 1000
_MAX_PROBLEMS_PER_FILE = 10
_MAX_SUGGESTION_SEARCHES = 20


class _TaskFile(NamedTuple):
    file: str
    prefix: str
    parse: Callable[[str, Path], ParsedFile]


# When two files have a task of the same name, the earlier file's keeps the name, and the other gets its prefix.
_TASK_FILES = (
    _TaskFile(termbus_toml.FILE, "termbus", termbus_toml.parse),
    _TaskFile(package_json.FILE, "npm", package_json.parse),
    _TaskFile(tasks_json.FILE, "vscode", tasks_json.parse),
    _TaskFile(procfile.FILE, "procfile", procfile.parse),
)
_FILES = {task_file.prefix: task_file.file for task_file in _TASK_FILES}
# Anything that could be a task's name, in a file that does not parse: a quoted string, or a TOML header's last part.
_POSSIBLE_NAME = re.compile(r"""(?<=["'.])[^"'\n\]]{1,200}(?=["'\]])""")


def has_task_file(folder: Path) -> bool:
    return any(os.path.exists(folder / task_file.file) for task_file in _TASK_FILES)


class TaskIndex:
    def __init__(self, folder: Path, start: Path) -> None:
        """`start` is the folder that was asked about: this one, or one beneath it."""
        self.folder = folder
        self.way_up = "../" * len(start.relative_to(folder).parts)
        self.tasks: dict[str, Task] = {}
        self.problems: list[str] = []
        self._by_file_and_name: dict[tuple[str, str], Task] = {}
        self._unlisted: dict[str, Task] = {}
        # Names that an unparsable file may define. A typo there must not make `deploy` run another file's task.
        self._reserved: set[str] = set()
        self._similar: dict[str, list[str]] = {}
        for task_file in _TASK_FILES:
            self._read(task_file)
        self.problems = [self.way_up + problem for problem in self.problems]

    def claims(self, name: str) -> bool:
        """Whether the name is a task's here, or may be one in a file that does not parse."""
        prefix, _, rest = name.partition(":")
        return bool(self._lookup(name)) or name in self._reserved or (prefix in _FILES and rest in self._reserved)

    def find(self, name: str) -> Task:
        if task := self._lookup(name):
            return task
        raise self.not_found(name, str(self.folder))

    def not_found(self, name: str, where: str) -> TermbusError:
        return TermbusError("NOT_FOUND", f"there is no task {name!r} in {where}{self.suggestion(name)}")

    def dependency(self, task: Task, name: str) -> Task | None:
        """The task that `name` means in the `needs` of `task`. One in the same file comes first."""
        return self._by_file_and_name.get((task.source, name)) or self._lookup(name)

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
            suggestion = f": tasks come from {', '.join(_FILES.values())}"
        return f"{suggestion} (not read: {'; '.join(self.problems)})" if self.problems else suggestion

    def _lookup(self, name: str) -> Task | None:
        prefix, _, rest = name.partition(":")
        # VS Code writes `npm: build`, with a space.
        by_prefix = self._by_file_and_name.get((_FILES.get(prefix, ""), rest.removeprefix(" ")))
        return self.tasks.get(name) or by_prefix or self._unlisted.get(name)

    def _read(self, task_file: _TaskFile) -> None:
        text = None
        try:
            text = read_text(self.folder, task_file.file)
            parsed = task_file.parse(text.content, self.folder) if text else ParsedFile()
        except TermbusError as error:
            self.problems.append(error.message)
            self._reserved.update(_POSSIBLE_NAME.findall(text.content if text else ""))
            return
        self.problems += parsed.problems[:_MAX_PROBLEMS_PER_FILE]
        if len(parsed.tasks) > MAX_TASKS_PER_FILE:
            self.problems.append(
                file_error(task_file.file, None, f"only its first {MAX_TASKS_PER_FILE} tasks are read").message
            )
        for task in parsed.tasks[:MAX_TASKS_PER_FILE]:
            self._add(task_file, task)
        for task in parsed.unlisted:
            task.source = task_file.file
            self._unlisted.setdefault(task.name, task)

    def _add(self, task_file: _TaskFile, task: Task) -> None:
        written = task.name
        qualified = f"{task_file.prefix}:{written}"
        repeated = (task_file.file, written) in self._by_file_and_name
        names = chain([] if repeated else [written, qualified], (f"{qualified}:{number}" for number in count(2)))
        task.name = next(name for name in names if name not in self.tasks and name not in self._reserved)
        task.source = task_file.file
        try:
            wire.validate(task.name, Label, f"{task_file.file}: its name cannot be used")
        except TermbusError as error:
            task.problem = error.message
        self.tasks[task.name] = task
        self._by_file_and_name.setdefault((task_file.file, written), task)

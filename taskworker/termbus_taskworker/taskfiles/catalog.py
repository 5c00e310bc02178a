"""All the tasks of one folder, each under a name of its own."""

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
from termbus_taskworker.taskfiles.task import Found, Task
from termbus_taskworker.taskfiles.text import broken, read_text
from termbus_taskworker.taskfiles.vscode import tasks_json

# These keep a listing quick and readable, whatever a generated file holds.
MAX_TASKS_PER_FILE = 1000
_MAX_PROBLEMS_PER_FILE = 10
_MAX_NAMES_ADVISED_ON = 20


class _Source(NamedTuple):
    file: str
    prefix: str
    parse: Callable[[str, Path], Found]


# When two have a task of the same name, the earlier one keeps the plain name.
_SOURCES = (
    _Source(termbus_toml.FILE, "termbus", termbus_toml.parse),
    _Source(package_json.FILE, "npm", package_json.parse),
    _Source(tasks_json.FILE, "vscode", tasks_json.parse),
    _Source(procfile.FILE, "procfile", procfile.parse),
)
_FILES = {source.prefix: source.file for source in _SOURCES}
_QUOTED_OR_HEADER = re.compile(r"""(?<=["'.])[^"'\n\]]{1,200}(?=["'\]])""")


class Catalog:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.tasks: dict[str, Task] = {}
        self.problems: list[str] = []
        self._as_written: dict[tuple[str, str], Task] = {}
        # Names that a broken file may define. A typo in it must not make `deploy` mean another file's task.
        self._reserved: set[str] = set()
        self._near: dict[str, list[str]] = {}
        for source in _SOURCES:
            self._read(source)

    def find(self, name: str) -> Task:
        if task := self._lookup(name):
            return task
        raise TermbusError("NOT_FOUND", f"there is no task {name!r} in {self.folder}{self.advice(name)}")

    def needed(self, task: Task, name: str) -> Task | None:
        """What `task` means by `name`: first of all, a task in its own file."""
        return self._as_written.get((task.source, name)) or self._lookup(name)

    def advice(self, name: str) -> str:
        """The end of a message about a name that is unknown."""
        if name not in self._near and len(self._near) < _MAX_NAMES_ADVISED_ON:
            alike = [known for known in self.tasks if name.lower() in re.split(r":\s*", known.lower())]
            self._near[name] = list(dict.fromkeys([*alike[:3], *get_close_matches(name, self.tasks)]))
        if near := self._near.get(name):
            advice = f": did you mean {' or '.join(map(repr, near))}?"
        elif self.tasks:
            advice = ": `termbus task` lists them"
        else:
            advice = f": tasks come from {', '.join(_FILES.values())}"
        return f"{advice} (not read: {'; '.join(self.problems)})" if self.problems else advice

    def _lookup(self, name: str) -> Task | None:
        prefix, _, rest = name.partition(":")
        # VS Code writes `npm: build`, with a space.
        return self.tasks.get(name) or self._as_written.get((_FILES.get(prefix, ""), rest.removeprefix(" ")))

    def _read(self, source: _Source) -> None:
        text = None
        try:
            text = read_text(self.folder, source.file)
            found = source.parse(text.content, self.folder) if text else Found()
        except TermbusError as error:
            self.problems.append(error.message)
            self._reserved.update(_QUOTED_OR_HEADER.findall(text.content if text else ""))
            return
        self.problems += found.problems[:_MAX_PROBLEMS_PER_FILE]
        if len(found.tasks) > MAX_TASKS_PER_FILE:
            self.problems.append(
                broken(source.file, None, f"only its first {MAX_TASKS_PER_FILE} tasks are read").message
            )
        for task in found.tasks[:MAX_TASKS_PER_FILE]:
            self._add(source, task)

    def _add(self, source: _Source, task: Task) -> None:
        written = task.name
        qualified = f"{source.prefix}:{written}"
        repeated = (source.file, written) in self._as_written
        names = chain([] if repeated else [written, qualified], (f"{qualified}:{number}" for number in count(2)))
        task.name = next(name for name in names if name not in self.tasks and name not in self._reserved)
        task.source = source.file
        try:
            wire.validate(task.name, Label, f"{source.file}: its name cannot be used")
        except TermbusError as error:
            task.problem = error.message
        self.tasks[task.name] = task
        self._as_written.setdefault((source.file, written), task)

"""The folders whose tasks a request can mean, nearest first."""

import os
import stat
import sys
from collections.abc import Callable, Iterator
from itertools import takewhile
from pathlib import Path

from termbus_contracts.errors import TermbusError
from termbus_contracts.workers import TaskFolder
from termbus_taskworker.taskfiles.task import Task
from termbus_taskworker.taskfiles.task_index import TaskIndex, has_task_file
from termbus_workercore.launching.folders import resolve_folder

_REPOSITORY_MARKS = (".git", ".hg", ".jj", ".svn")


class SearchPath:
    def __init__(
        self, place: TaskFolder, search_up: bool = False, is_project: Callable[[Path], object] = has_task_file
    ) -> None:
        """Outside a repository and a workspace, the search ends at the first folder that `is_project`."""
        self.start = Path(resolve_folder(place.cwd, place.root))
        self.folders = up_to_project_root(self.start, place.root, is_project) if search_up else [self.start]

    def indexes(self) -> Iterator[TaskIndex]:
        """A folder's files are read only when it is reached."""
        return (TaskIndex(folder, self.start) for folder in self.folders)

    def find(self, name: str) -> tuple[TaskIndex, Task]:
        searched = []
        for index in self.indexes():
            if index.claims(name):
                return index, index.find(name)
            searched.append(index)
        if any(index.process(name) for index in searched):
            cause = f"there is no task {name!r}, but a process of that name"
            raise TermbusError("NOT_FOUND", f"{cause}: start it with `termbus stack up {name}`")
        explains = max(searched, key=lambda index: (bool(index.similar(name)), bool(index.tasks or index.problems)))
        raise explains.not_found(name, str(self))

    def __str__(self) -> str:
        """Where something was not found."""
        return f"{self.start}, nor above it up to {self.folders[-1]}" if len(self.folders) > 1 else str(self.start)


def up_to_project_root(
    start: Path, root: str | None, is_project: Callable[[Path], object] = has_task_file
) -> list[Path]:
    """The folder and those above it that belong to its project. `root` is a workspace's, which is never left."""
    top = Path(os.path.realpath(root)) if root else Path(start.anchor)
    above = takewhile(lambda folder: folder.is_relative_to(top) and _is_trusted(folder, start), start.parents)
    folders = [start, *above]
    for count, folder in enumerate(folders, 1):
        if any(os.path.exists(folder / mark) for mark in _REPOSITORY_MARKS):
            return folders[:count]
    if root:
        return folders
    # Nothing tells where the project ends, so the nearest task file does. One in the home folder is most often a stray.
    home = Path(os.path.realpath(os.path.expanduser("~")))
    nearest = next(filter(is_project, takewhile(lambda folder: not home.is_relative_to(folder), folders)), start)
    return folders[: folders.index(nearest) + 1]


def _is_trusted(folder: Path, start: Path) -> bool:
    """Whoever can put a file into a folder such as /tmp could otherwise choose what a name runs beneath it."""
    if sys.platform == "win32":
        return folder != folder.parent
    status = folder.stat()
    return status.st_uid in (os.geteuid(), start.stat().st_uid) and not status.st_mode & stat.S_ISVTX

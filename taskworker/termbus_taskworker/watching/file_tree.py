"""The watched files under a root, as they were when last looked at.

The system's events only say where to look. A change is a difference between two looks, so reading a file is none,
a save by rename is one, and a temporary file that has come and gone is none.
"""

import os
import re
import stat
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from termbus_contracts.errors import TermbusError
from termbus_taskworker.watching.git_ignore import GIT, IGNORE_FILE, IgnoreReader, IgnoreRules
from termbus_taskworker.watching.patterns import Pattern, enter, first_match, parse_glob, starts

# The swap, lock, backup and temporary files of Vim, Emacs, JetBrains, Kate, GNOME and others, and Finder's own file.
_EDITOR_FILES = (
    *(".*.sw?", "*~", "4913", ".#*", "#*#", "*___jb_???___", ".*.kate-swp", ".goutputstream-*"),
    *("*.tmp", "*.tmp.[0-9]*", "*.crswap", ".DS_Store"),
)
_SKIPPED_FILES = (*_EDITOR_FILES, GIT)
# Python writes its cache as it starts, which would follow each restart with another.
_SKIPPED_FOLDERS = (GIT, "__pycache__")
# A file server's clock may be this far ahead. A later time was set by a program, and says nothing of when.
_CLOCK_SKEW_SECONDS = 1.0

Globs = frozenset[tuple[str, Pattern]]
"""What is left to match in a folder, with the process that each pattern is for."""
Changes = dict[str, set[str]]
"""Paths relative to the root, by process."""


@dataclass(slots=True)
class _Folder:
    path: str
    globs: Globs
    rules: IgnoreRules
    files: dict[str, int] = field(default_factory=dict)
    """A hash of each file's modification time, size and inode."""
    subfolders: set[str] = field(default_factory=set)
    unread: int = 0
    """How many files it had when it was found. They count towards the limit until they are read."""


class FileTree:
    def __init__(
        self,
        root: str,
        globs: Mapping[str, list[str]],
        limit: int,
        environment: Mapping[str, str],
        check_stopped: Callable[[], None],
    ) -> None:
        """`check_stopped` is called often during a walk, and may raise to end it."""
        self.root = root
        self.folders: dict[str, _Folder] = {}
        """By whole path, those in which a file could count."""
        self.new_folders: list[str] = []
        """Those whose files are not read yet. The caller takes each from here, watches it, and then reads it."""
        self.digests = dict.fromkeys(globs, 0)
        """For each process, a checksum of which files it has."""
        self.revision = 0
        """Goes up with each difference that is found."""
        parsed = [(name, pattern) for name, texts in globs.items() for text in texts for pattern in parse_glob(text)]
        self._globs = frozenset((name, start) for name, pattern in parsed for start in starts(pattern))
        self._named_paths = {
            os.path.join(root, *pattern[:end]) for _, pattern in parsed for end in range(1, len(pattern))
        }
        self._limit = limit
        self._environment = environment
        self._check_stopped = check_stopped
        self._reader = IgnoreReader(environment)
        self._file_count = 0
        self._before: dict[str, tuple[int | None, tuple[str, ...]]] = {}
        """For each file that has differed since `take_changes`: its hash back then, and its processes."""

    def find_folders(self) -> None:
        """Forget everything, and find all folders anew."""
        self._remove_folder(self.root)
        self._reader = IgnoreReader(self._environment)
        self._add_folder(self.root, self._globs, self._reader.above(Path(self.root)))

    def read_folder(self, path: str, new_after: float | None = None) -> None:
        """Look at all that is directly in a folder.

        With `new_after`, a file that was not known before is a change only if it is newer than that time.
        """
        if folder := self.folders.get(path):
            self._set_unread(folder, 0)
            for name in {*folder.files, *folder.subfolders, *(entry.name for entry in _list(path))}:
                self._look(folder, name, new_after)

    def look_at(self, path: str, *, replaced: bool) -> None:
        """A folder that was deleted and made again may have the same inode, so only `replaced` tells."""
        parent, name = os.path.split(path)
        if (folder := self.folders.get(parent)) and not folder.unread:
            if replaced:
                self._remove_folder(path)
            self._look(folder, name)

    def covers(self, path: str) -> bool:
        return os.path.dirname(path) in self.folders

    def alters_rules(self, path: str, *, replaced: bool) -> bool:
        name = os.path.basename(path)
        return (name == IGNORE_FILE or (name == GIT and replaced)) and self.covers(path)

    def rules_are_outdated(self) -> bool:
        return self._reader.is_outdated()

    def take_changes(self) -> Changes:
        changes: Changes = {}
        before, self._before = self._before, {}
        for path, (old, processes) in before.items():
            parent, name = os.path.split(path)
            new = folder.files.get(name) if (folder := self.folders.get(parent)) else None
            # A file that is gone from the tree and is still on disk has only become ignored.
            if new != old and (new is not None or not os.path.isfile(path)):
                for process in processes:
                    changes.setdefault(process, set()).add(self.relative(path))
        return changes

    def folders_changed_after(self, since: float, process: str) -> Iterator[str]:
        for path, folder in self.folders.items():
            with suppress(OSError):
                if _is_newer(os.stat(path), since) and any(name == process for name, _ in folder.globs):
                    yield self.relative(path)

    def relative(self, path: str) -> str:
        return path[len(self.root) :].replace(os.sep, "/").lstrip("/") or "."

    def _look(self, folder: _Folder, name: str, new_after: float | None = None) -> None:
        self._check_stopped()
        path = folder.path.rstrip(os.sep) + os.sep + name
        try:
            # A link to a folder is followed only where a glob spells out its path, so no loop can be entered.
            status = os.stat(path, follow_symlinks=path in self._named_paths)
        except OSError:
            status = None
        if status and stat.S_ISDIR(status.st_mode):
            self._set_file(folder, name, path, None)
            self._look_at_subfolder(folder, name, path)
            return
        self._remove_folder(path)
        is_file = status and (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode))
        is_old = status is not None and new_after is not None and not _is_newer(status, new_after)
        self._set_file(folder, name, path, status if is_file else None, is_change=not is_old)

    def _look_at_subfolder(self, parent: _Folder, name: str, path: str) -> None:
        if name in parent.subfolders or name in _SKIPPED_FOLDERS or parent.rules.ignores(name, is_folder=True):
            return
        if globs := frozenset((process, rest) for process, pattern in parent.globs for rest in enter(pattern, name)):
            parent.subfolders.add(name)
            self._add_folder(path, parent.globs if globs == parent.globs else globs, parent.rules.inside(name))

    def _add_folder(self, path: str, globs: Globs, inherited: IgnoreRules) -> None:
        self._check_limit(len(self.folders) + 1, "folders")
        folder = self.folders[path] = _Folder(path, globs, self._reader.in_folder(path, inherited))
        self.new_folders.append(path)
        self.revision += 1
        files = 0
        for entry in _list(path):
            self._check_stopped()
            if entry.is_dir(follow_symlinks=False) or (entry.path in self._named_paths and os.path.isdir(entry)):
                self._look_at_subfolder(folder, entry.name, entry.path)
            elif _processes_for(folder, entry.name):
                files += 1
        self._set_unread(folder, files)

    def _remove_folder(self, path: str) -> None:
        if (folder := self.folders.pop(path, None)) is None:
            return
        parent, own_name = os.path.split(path)
        if parent in self.folders:
            self.folders[parent].subfolders.discard(own_name)
        self._set_unread(folder, 0)
        for name in list(folder.files):
            self._set_file(folder, name, os.path.join(path, name), None)
        for name in folder.subfolders:
            self._remove_folder(os.path.join(path, name))

    def _set_unread(self, folder: _Folder, count: int) -> None:
        self._file_count += count - folder.unread
        folder.unread = count
        self._check_limit(self._file_count, "files")

    def _set_file(
        self, folder: _Folder, name: str, path: str, status: os.stat_result | None, *, is_change: bool = True
    ) -> None:
        old, new = folder.files.get(name), status and hash((status.st_mtime_ns, status.st_size, status.st_ino))
        if new == old or not (processes := _processes_for(folder, name)):
            return
        if is_change:
            self._before.setdefault(path, (old, processes))
        self.revision += 1
        if new is None:
            del folder.files[name]
        else:
            folder.files[name] = new
        if step := (new is not None) - (old is not None):
            self._file_count += step
            self._check_limit(self._file_count, "files")
            for process in processes:
                self.digests[process] += step * zlib.crc32(os.fsencode(path))

    def _check_limit(self, count: int, what: str) -> None:
        if count > self._limit:
            cause = f"the `watch` globs in {self.root} cover more than {self._limit} {what} (limits.watched_files)"
            raise TermbusError("TOO_LARGE", f"{cause}: narrow them, or add to .gitignore")


def _processes_for(folder: _Folder, name: str) -> tuple[str, ...]:
    matches = [processes for expression, processes in _for_files(folder.globs) if expression.match(name)]
    if not matches or first_match(_SKIPPED_FILES).match(name) or folder.rules.ignores(name, is_folder=False):
        return ()
    return matches[0] if len(matches) == 1 else tuple({process for match in matches for process in match})


@lru_cache(maxsize=256)
def _for_files(globs: Globs) -> list[tuple[re.Pattern[str], tuple[str, ...]]]:
    """Each glob for the names of files that are directly in the folder, with the processes that have it."""
    processes: dict[Pattern, tuple[str, ...]] = {}
    for process, pattern in globs:
        if len(pattern) == 1:
            processes[pattern] = (*processes.get(pattern, ()), process)
    return [(first_match(pattern), names) for pattern, names in processes.items()]


def _is_newer(status: os.stat_result, since: float) -> bool:
    """A rename or `cp -p` keeps the modification time, and only the inode's change time tells."""
    latest = time.time() + _CLOCK_SKEW_SECONDS
    return since < status.st_mtime <= latest or since < status.st_ctime <= latest


def _list(path: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(path) as entries:
            return list(entries)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return []

"""The system's notices of changes in a set of folders, through watchfiles."""

import os
import sys
from collections.abc import Container
from contextlib import suppress
from typing import TYPE_CHECKING

from termbus_contracts.errors import TermbusError, printable

if TYPE_CHECKING:
    from watchfiles._rust_notify import RustNotify

# inotify takes a watch for each folder, so a recursive one would spend the user's share on node_modules. macOS and
# Windows watch a whole tree at the price of one folder.
_RECURSIVE = sys.platform != "linux"
# watchfiles gathers events on a thread of its own, and has to be polled for them. Each poll sleeps this long, and
# waking for it is most of what an idle watch costs.
_STEP_MILLISECONDS = 200
# A watcher cannot be given more folders. So those that come later have a second one, which is quick to make again,
# until it has this many.
_MAX_LATER_FOLDERS = 500
_MODIFIED = 2
_POLL_DELAY_MILLISECONDS = 1000


class EventsLostError(Exception):
    """Anything may have changed, and every folder must be added again."""


class Notifier:
    def __init__(self, root: str) -> None:
        self._root = root
        self._groups: list[tuple[RustNotify, list[str]]] = []

    def add(self, new: list[str], wanted: Container[str]) -> list[str]:
        """Watch more folders, and give those whose events may have been missed until now."""
        if _RECURSIVE:
            self._groups = self._groups or [(_watch([self._root]), [])]
            return new
        if len(self._groups) > 1:
            new = new + self._close_last()
        if self._groups and len(new) > _MAX_LATER_FOLDERS:
            new = new + self._close_last()
        folders = [folder for folder in dict.fromkeys(new) if folder in wanted]
        self._groups.append((_watch(folders), folders))
        return folders

    def poll(self) -> dict[str, bool]:
        """Wait a moment for events. For each path that has any: whether it was made, deleted or renamed."""
        events: dict[str, bool] = {}
        for watcher, _ in self._groups:
            try:
                found = watcher.watch(1, _STEP_MILLISECONDS, 1, None)
            except (RuntimeError, OSError) as error:
                # watchfiles gives up at an event for a name that is not UTF-8.
                raise EventsLostError from error
            for kind, path in () if isinstance(found, str) else found:
                events[path] = events.get(path, False) or kind != _MODIFIED
        return events

    def close(self) -> None:
        while self._groups:
            self._close_last()

    def _close_last(self) -> list[str]:
        watcher, folders = self._groups.pop()
        watcher.close()
        return folders


def _watch(folders: list[str]) -> "RustNotify":
    from watchfiles._rust_notify import RustNotify

    folders = [folder for folder in folders if printable(folder) == folder]
    while True:
        try:
            # Its option to ignore unreadable folders would also hide that the system's limit has been reached.
            return RustNotify(folders, False, False, _POLL_DELAY_MILLISECONDS, _RECURSIVE, False)
        except (OSError, RuntimeError) as error:
            if "watch limit" in str(error):
                raise _over_limit(f"room to watch {len(folders)} more folders", "max_user_watches") from None
            if "Too many open files" in str(error):
                raise _over_limit("inotify instance left", "max_user_instances") from None
            readable = list(filter(_is_readable, folders))
            if len(readable) == len(folders):
                if isinstance(error, FileNotFoundError):
                    raise EventsLostError from error
                raise TermbusError("CONFLICT", f"files cannot be watched: {error}") from None
            folders = readable


def _over_limit(lacking: str, setting: str) -> TermbusError:
    return TermbusError("TOO_LARGE", f"the system has no {lacking}: raise fs.inotify.{setting} with sysctl")


def _is_readable(folder: str) -> bool:
    with suppress(OSError), os.scandir(folder):
        return True
    return False

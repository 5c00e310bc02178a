"""Following the changes under a root, and gathering them into bursts. This blocks, so it has a thread to itself."""

import os
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from termbus_contracts.errors import TermbusError
from termbus_runtime.files import is_same_file
from termbus_taskworker.watching.digest_file import DigestFile
from termbus_taskworker.watching.file_tree import Changes, FileTree
from termbus_taskworker.watching.notifier import EventsLostError, Notifier

# A burst is over after this much quiet, which outlasts the gap between an editor's save and its formatter's.
_QUIET_SECONDS = 0.2
_LONGEST_BURST_SECONDS = 3.0
# No event tells of a change to git's own excludes, or that a folder above the root was moved.
_CHECK_SECONDS = 2.0
# A file's time can be behind the clock by a tick of the kernel, and its event takes a moment to arrive.
_LAG_SECONDS = 0.02
# inotify drops events when its queue is full, and watchfiles does not say so. After this many, all is read again.
_FLOOD_EVENTS = 4000
_RECOVERY_SECONDS = 0.5


class StoppedError(Exception):
    """The watch was told to stop."""


class Burst(NamedTuple):
    changes: Changes
    at: float
    """Each change before this time is in this burst or an earlier one."""


class Bursts:
    def __init__(
        self, root: str, globs: Mapping[str, list[str]], limit: int, environment: Mapping[str, str], stored: DigestFile
    ) -> None:
        self.stop = threading.Event()
        self.settled_at = 0.0
        """Each change before this time is in a burst that has been yielded."""
        self._root = os.path.realpath(root)
        self._tree = FileTree(self._root, globs, limit, environment, self._check_stopped)
        self._notifier = Notifier(self._root)
        self._stored = stored
        self._keys = {process: ascii(sorted(texts)) for process, texts in globs.items()}
        self._changed_at: float | None = None
        self._next_check = 0.0
        self._must_read_all = False

    def follow(self, since: float | None) -> Iterator[Burst]:
        """The first burst comes once the watch is in place. It has what changed after `since`, and may be empty."""
        tree = self._tree
        with closing(self._notifier):
            self._root_status, self._changed_at = self._find_root(), since
            self.settled_at = time.time() if since is None else since
            tree.find_folders()
            self._watch_new_folders(self.settled_at)
            if since is None:
                tree.take_changes()
            yield from self._end_burst(time.time(), {} if since is None else self._deleted_after(since))
            began = latest = None
            while True:
                revision = tree.revision
                polled_at = self._take_events()
                now = time.monotonic()
                if tree.revision != revision:
                    began, latest = began or now, now
                if began is None or latest is None:
                    self.settled_at = max(self.settled_at, polled_at)
                elif now - latest >= _QUIET_SECONDS or now - began >= _LONGEST_BURST_SECONDS:
                    began = latest = None
                    yield from self._end_burst(polled_at, {})

    def _end_burst(self, at: float, also: Changes) -> Iterator[Burst]:
        at = max(at, self.settled_at + 1e-6)
        changes = also | self._tree.take_changes()
        # New ignore rules alter the checksums, and are no change. A `since` from before them must not find one.
        self._changed_at = at if changes or self._changed_at is None else self._changed_at
        self._stored.add(self._changed_at, {self._keys[name]: digest for name, digest in self._tree.digests.items()})
        yield Burst(changes, at)
        self.settled_at = at

    def _deleted_after(self, since: float) -> Changes:
        """The names of deleted files are not known, so their folders stand for them."""
        before, tree = self._stored.as_of(since), self._tree
        differing = [name for name, digest in tree.digests.items() if before.get(self._keys[name], digest) != digest]
        return {name: folders for name in differing if (folders := set(tree.folders_changed_after(since, name)))}

    def _take_events(self) -> float:
        """Bring the tree up to date, and give the time up to which it is."""
        self._check_stopped()
        tree, polled_at = self._tree, time.time() + _LAG_SECONDS
        try:
            events = {} if self._must_read_all else self._notifier.poll()
        except EventsLostError:
            events, self._must_read_all = {}, True
        if self._must_read_all:
            self.stop.wait(_RECOVERY_SECONDS)
        read_all = self._must_read_all or events.get(self._root) or sum(map(tree.covers, events)) > _FLOOD_EVENTS
        new_rules = any(tree.alters_rules(path, replaced=replaced) for path, replaced in events.items())
        if time.monotonic() >= self._next_check:
            self._next_check = time.monotonic() + _CHECK_SECONDS
            read_all = read_all or not is_same_file(Path(self._root), self._root_status)
            new_rules = new_rules or tree.rules_are_outdated()
        if read_all or new_rules:
            self._root_status, self._must_read_all = self._find_root(), False
            self._notifier.close()
            tree.find_folders()
        else:
            for path, replaced in events.items():
                tree.look_at(path, replaced=replaced)
        self._watch_new_folders(self.settled_at if new_rules else None)
        return polled_at

    def _watch_new_folders(self, new_after: float | None) -> None:
        """A folder's files are read only once it is watched, so that no change falls in between."""
        tree = self._tree
        while new := tree.new_folders:
            tree.new_folders = []
            try:
                missed = self._notifier.add(new, tree.folders)
            except EventsLostError:
                missed, self._must_read_all = new, True
            for folder in missed:
                tree.read_folder(folder, new_after)

    def _find_root(self) -> os.stat_result:
        try:
            os.scandir(self._root).close()
            return os.stat(self._root)
        except OSError as error:
            raise TermbusError("NOT_FOUND", f"{self._root} cannot be watched: {error.strerror}") from None

    def _check_stopped(self) -> None:
        if self.stop.is_set():
            raise StoppedError

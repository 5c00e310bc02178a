"""Taking up what the previous worker left, and leaving the same for the next one.

That is a journal for each live run, the run's entries in the descriptor store, and the in-flight table. A run is
adopted if it has a journal, unless its program surely never started: then it is forgotten, and the broker sends it
again. That goes only for a first try. Processes that no journal describes are ended.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Protocol

from termbus_runtime.background import BackgroundTasks
from termbus_runtime.fd_store import NOTHING_STARTED, Started, StoredDescriptors
from termbus_runtime.files import quarantine
from termbus_workercore import system
from termbus_workercore.io.inflight import Flag, InflightFlags, InflightTable
from termbus_workercore.recovery.fd_store_client import DescriptorStoreClient
from termbus_workercore.recovery.journal import Journal, JournalEntry
from termbus_workercore.recovery.memory_journals import MemoryJournals
from termbus_workercore.run.lifecycle import State
from termbus_workercore.run.process_tree import ProcessTree
from termbus_workercore.run.stop_sequence import KILL, StopSequence
from termbus_workercore.storage.archive import Archive

TakeDescriptors = Callable[[str], dict[str, int]]
"""Gives what the previous worker stored under a key."""

# The key of the in-flight table in the descriptor store.
_INFLIGHT = "marks"
_GRACE_SECONDS = 1.0


class Adoptable(Protocol):
    def adopt(self, take_descriptors: TakeDescriptors, started: Started | None) -> None: ...


class Recovery:
    def __init__(self, folder: Path, fd_store: DescriptorStoreClient, on_problem: Callable[[str], None]) -> None:
        """`folder` has the journals. Raises if one of them is from a newer termbus."""
        self._folder = folder
        self._fd_store = fd_store
        self._stored = fd_store.claim()
        self._in_memory = MemoryJournals(fd_store, self._stored)
        self._in_memory.on_failure = self._on_journal_unsaved
        self._empty_journals = {path.name for path in _journal_files(folder) if not path.stat().st_size}
        self._journals = _load_journals(folder, self._in_memory.contents(), on_problem)
        self._every_journal_saved = True
        self.uids = set(self._journals)
        self.inflight = InflightTable(self._take_descriptors(_INFLIGHT))

    def create_journal(self, uid: str, entry: JournalEntry) -> Journal:
        return self._with_memory(uid, Journal(self._folder / uid, entry))

    def account_for(self, instance: str) -> None:
        """Tell the next worker that this one, by this id, has a journal for every run that it has started."""
        if self._every_journal_saved:
            self.inflight.accounted_instance = instance

    def adopt_all(
        self,
        clean_predecessor: str | None,
        archive: Archive,
        tasks: BackgroundTasks,
        add_run: Callable[[str, Journal, InflightFlags], Adoptable],
    ) -> str | None:
        """Give the id of the previous worker, if what it was sent and did not leave a journal for never started."""
        journals, self._journals = self._journals, {}
        readable = {uid: self._with_memory(uid, journal) for uid, journal in journals.items() if journal}
        # An ended run has released its slot, which may be a live run's by now. So ended runs go last, and get new ones.
        for uid, journal in sorted(readable.items(), key=lambda item: item[1].entry.life.state is State.ENDED):
            system.raise_nofile_limit()
            state = journal.entry.life.state
            flags = self.inflight.take(None if state is State.ENDED else journal.entry.slot)
            if not self.inflight.inherited:
                _assume_the_worst(journal.entry, flags, handed_over=clean_predecessor is not None)
            started = self._find_started(uid, flags)
            if state is State.STARTING and started == NOTHING_STARTED and not journal.entry.life.between_tries:
                self._forget(uid, journal, flags)
                archive.discard(uid)
            else:
                add_run(uid, journal, flags).adopt(self._take_descriptors, started)
        unknown = {*journals, *self._stored} - set(readable)
        if any(self._may_have_started(key) for key in unknown if _uid_of(key) not in readable):
            self.inflight.accounted_instance = clean_predecessor = None
        for key in unknown:
            self._remove_from_store(key)
            tasks.start(_end_unknown_run(key, self._folder))
        # Last, since the next worker trusts a table that it finds, and this one may have had to be filled in.
        self._fd_store.store(StoredDescriptors(_INFLIGHT, 0, descriptors=self.inflight.descriptors))
        return clean_predecessor or self.inflight.accounted_instance

    def _may_have_started(self, key: str) -> bool:
        """A worker can die between creating a journal and writing it. It stores a run's descriptors only after that."""
        return key not in self._empty_journals or key in self._stored or not self.inflight.inherited

    def _find_started(self, uid: str, flags: InflightFlags) -> Started | None:
        if flags[Flag.NOT_STARTED]:
            return NOTHING_STARTED
        return system.find_started(self._stored[uid]) if uid in self._stored else None

    def _forget(self, uid: str, journal: Journal, flags: InflightFlags) -> None:
        self._remove_from_store(uid)
        journal.delete()
        for side_file in self._folder.glob(f"{uid}.*"):
            side_file.unlink(missing_ok=True)
        self.inflight.release(flags)

    def _take_descriptors(self, key: str) -> dict[str, int]:
        return self._stored.pop(key).descriptors if key in self._stored else {}

    def _remove_from_store(self, key: str) -> None:
        self._fd_store.remove(key)
        if key in self._stored:
            self._stored.pop(key).close()

    def _with_memory(self, uid: str, journal: Journal) -> Journal:
        journal.keep_in_memory = partial(self._in_memory.keep, uid)
        return journal

    def _on_journal_unsaved(self) -> None:
        self._every_journal_saved, self.inflight.accounted_instance = False, None


def _uid_of(key: str) -> str:
    """A run's further entries in the descriptor store have a suffix. That of its input outlasts its stdin."""
    return key.partition("-")[0]


def _journal_files(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if not path.suffix]


def _load_journals(
    folder: Path, in_memory: dict[str, bytes], on_problem: Callable[[str], None]
) -> dict[str, Journal | None]:
    """By uid. A journal that is damaged or empty is moved out of the way, and is None here."""
    journals = {uid: Journal.load(folder / uid, entry) for uid, entry in in_memory.items()}
    for path in [path for path in _journal_files(folder) if path.name not in in_memory]:
        journals[path.name] = Journal.load(path)
        if journals[path.name]:
            continue
        if path.stat().st_size:
            on_problem(f"a damaged journal was set aside as {quarantine(path)}")
        else:
            path.unlink()
    return journals


def _assume_the_worst(entry: JournalEntry, flags: InflightFlags, *, handed_over: bool) -> None:
    """Set the flags that a worker which left no in-flight table may have had set."""
    flags[Flag.OUTPUT] = not (handed_over or entry.spec.detached)
    # A hand-over of the first release drops input that is waiting. Only on a pipe can the process be misled by that.
    flags[Flag.INPUT] = not entry.spec.on_pty and (bool(entry.input.writers) or entry.input.closed)


async def _end_unknown_run(uid: str, folder: Path) -> None:
    """End the processes of a run that has no journal. Nobody could see or stop them, so they would be orphans."""
    process = system.adopt_process(uid, 0, "", folder / f"{uid}.exit")
    await ProcessTree(process).end(StopSequence(("SIGTERM", KILL)), _GRACE_SECONDS, daemons=True)

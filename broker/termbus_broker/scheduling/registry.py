"""The one owner of every Run. Each change goes through here, to be stored, published, and told to waiting requests."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from msgspec import structs

from termbus_broker.catalog.activity import ActivityLog
from termbus_broker.catalog.database import Database
from termbus_broker.catalog.runs import RunEntry, RunTable
from termbus_broker.catalog.specs import SpecTable, StoredSpec
from termbus_broker.scheduling.naming import was_named
from termbus_contracts import events, wire
from termbus_contracts.config import Config
from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.catalog import ListRuns, RunPage
from termbus_contracts.runs import Run

# The broker answers nothing while it indexes the names of older runs, and this many take a fraction of a second.
_INDEXED_AT_UPGRADE = 5000


class Registry:
    def __init__(
        self, db: Database, config: Config, activity: ActivityLog, publish: Callable[[str, bytes], None]
    ) -> None:
        self.table = RunTable(db)
        self.specs = SpecTable(db, config.env)
        self._activity = activity
        self._publish = publish
        self.live = {entry.uid: entry for entry in self.table.live()}
        self._live_by_id = {entry.run.id: entry for entry in self.live.values()}
        self.on_status: Callable[[Run], None] = lambda run: None
        """Called when a run is announced, and whenever its status changes."""
        self.on_change: Callable[[RunEntry, Run], None] = lambda entry, before: None
        self._watchers: defaultdict[str, set[asyncio.Event]] = defaultdict(set)
        # It starts from the clock, so that it is above any revision that the last broker published but could not store.
        self.revision = time.time_ns() // 1000
        if not db.get("names_indexed"):
            self._index_names()
            db.set("names_indexed", True)

    def by_id(self, id: str) -> RunEntry | None:
        return self._live_by_id.get(id) or self.table.by_id(id)

    def get(self, id: str) -> RunEntry:
        if entry := self.by_id(id):
            return entry
        raise TermbusError("NOT_FOUND", f"there is no run {id}: see `termbus ls`")

    def running(self, id: str) -> Run | None:
        entry = self._live_by_id.get(id)
        return entry.run if entry and entry.run.status == "running" else None

    def by_uid(self, uid: str) -> RunEntry | None:
        return self.live.get(uid) or self.table.by_uid(uid)

    def named(self, name: str) -> list[Run]:
        """Live runs first, and the newest first within both kinds."""
        return self._announced(self.table.named(name))

    def latest_of_tasks(self, task_ids: Iterable[str]) -> list[Run]:
        """Newest first."""
        entries = (entry for id in task_ids for entry in self.table.latest_of_task(id))
        return self._announced(sorted(entries, key=lambda entry: -entry.seq))

    def live_steps(self, parent: RunEntry) -> list[RunEntry]:
        return [self.live[step.uid] for step in self.table.steps_of(parent) if step.uid in self.live]

    def search(self, request: ListRuns) -> Iterator[RunPage | None]:
        """None after each step of a search through a long history, and at last the page."""
        with_substate = (entry.seq for entry in self.live.values() if entry.run.substate == request.substate)
        for page in self.table.search(request, with_substate if request.substate else None):
            if page:
                # A live run's `end_offset` changes too often to be stored each time, so the one in memory is newer.
                page.runs = [self._live_by_id[run.id].run if run.id in self._live_by_id else run for run in page.runs]
            yield page

    def add(self, entry: RunEntry, stored: StoredSpec | None) -> None:
        self.table.insert(entry)
        if stored:
            self.specs.insert(entry.seq, stored)
        # A run that comes back without its spec may have been named, and its user would miss that.
        if not stored or stored.spec.name or stored.task:
            self.table.add_names(entry)
        self.live[entry.uid] = self._live_by_id[entry.run.id] = entry

    def change(self, entry: RunEntry, run: Run) -> None:
        before, first = entry.run, not entry.announced
        self.revision = max(self.revision, before.revision) + 1
        entry.run, entry.announced = structs.replace(run, revision=self.revision), True
        self.table.update(entry)
        if run.started_at and not before.started_at:
            self._activity.started(run)
        if run.ended and not before.ended:
            self._remove_from_live(entry)
            self.table.count_ended(1)
            self.specs.erase_secrets(entry.seq)
            self._activity.ended(run)
        body = self._publish_change(entry.run)
        if run.attention and run.attention.count != (before.attention and before.attention.count):
            self._publish(events.attention_topic(run.kind, run.id), wire.pack(run.attention))
        if first or run.status != before.status:
            self._publish(events.status_topic(run.kind, run.id), body)
            self.on_status(entry.run)
        self.on_change(entry, before)
        self.wake(entry)

    def note_restart(self, uid: str, new_id: str) -> None:
        """The old run names the new one, so that its viewers can follow. A live run has only been copied."""
        if (old := self.by_uid(uid)) and old.run.ended and old.run.restarted_as != new_id:
            self.change(old, structs.replace(old.run, restarted_as=new_id))

    def rename(self, entry: RunEntry, name: str) -> None:
        self.table.delete_names(entry)
        self.change(entry, structs.replace(entry.run, name=name))
        self.table.add_names(entry)

    def delete(self, entry: RunEntry) -> None:
        """Forget a run that has ended, or one that was refused before it was announced."""
        self.table.delete(entry)
        self.specs.delete(entry.seq)
        self._remove_from_live(entry)
        self.revision += 1 if entry.announced else 0
        entry.run = structs.replace(entry.run, removed=True, revision=self.revision)
        if entry.announced:
            self.table.count_ended(-1)
            self._publish_change(entry.run)
        self.wake(entry)

    def wake(self, entry: RunEntry) -> None:
        for changed in self._watchers.get(entry.uid, ()):
            changed.set()

    async def until(self, entry: RunEntry, condition: Callable[[], object], timeout: float | None = None) -> bool:
        """Wait for a change to the run that makes `condition` true. False if `timeout` comes first."""
        return await self.until_any([entry], lambda: condition() or entry.run.removed, timeout)

    async def until_any(self, entries: list[RunEntry], condition: Callable[[], object], timeout: float | None) -> bool:
        """The same, for a change to any of several runs."""
        if condition():
            return True
        changed = asyncio.Event()
        for entry in entries:
            self._watchers[entry.uid].add(changed)
        try:
            async with asyncio.timeout(timeout):
                while not condition():
                    await changed.wait()
                    changed.clear()
        except TimeoutError:
            return False
        finally:
            for entry in entries:
                self._watchers[entry.uid].remove(changed)
                if not self._watchers[entry.uid]:
                    del self._watchers[entry.uid]
        return True

    def _announced(self, stored: Iterable[RunEntry]) -> list[Run]:
        entries = (self.live.get(entry.uid, entry) for entry in stored)
        return [entry.run for entry in entries if entry.announced]

    def _index_names(self) -> None:
        """For a catalog from the release, which had no index of names."""
        for entry in (*self.live.values(), *self.table.newest(_INDEXED_AT_UPGRADE)):
            if not (stored := self.specs.find(entry.seq)) or was_named(entry.run, stored.spec):
                self.table.add_names(entry)

    def _remove_from_live(self, entry: RunEntry) -> None:
        if self.live.pop(entry.uid, None):
            del self._live_by_id[entry.run.id]

    def _publish_change(self, run: Run) -> bytes:
        body = wire.pack(run)
        self._publish(events.RUNS, body)
        self._publish(events.change_topic(run.kind, run.id), body)
        return body

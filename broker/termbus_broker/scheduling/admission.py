"""Accepting a run: checking its spec, adding it to the catalog and the queue, and answering its sender."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any
from weakref import WeakValueDictionary

from msgspec import structs

from termbus_broker.catalog.database import Database
from termbus_broker.catalog.idempotency import IdempotencyTable
from termbus_broker.catalog.runs import RunEntry
from termbus_broker.catalog.specs import StoredSpec, TaskCall
from termbus_broker.catalog.workspaces import WorkspaceTable
from termbus_broker.scheduling.dispatcher import Dispatcher, worker_kind
from termbus_broker.scheduling.naming import default_name
from termbus_broker.scheduling.registry import Registry
from termbus_broker.transport.worker_pool import WorkerPool, outdated_message, unreachable_error
from termbus_contracts.config import Config
from termbus_contracts.errors import TermbusError, printable
from termbus_contracts.launch import LaunchSpec
from termbus_contracts.runs import Run, RunSpec
from termbus_contracts.workers import PlanRun

# A worker reports a start within milliseconds. If not, it is being replaced, and the sender gets the queued run.
_START_SECONDS = 5.0


class Admission:
    def __init__(
        self,
        db: Database,
        config: Config,
        registry: Registry,
        dispatcher: Dispatcher,
        pool: WorkerPool,
        workspaces: WorkspaceTable,
    ) -> None:
        self.closed = False
        self._db = db
        self._limits = config.limits
        self._registry = registry
        self._dispatcher = dispatcher
        self._pool = pool
        self._workspaces = workspaces
        self._keys = IdempotencyTable(db)
        self._in_progress: dict[str, asyncio.Event] = {}
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def once(self, key: str | None, create: Callable[[], Awaitable[Run]]) -> Run:
        """Call `create`, unless a request with this key has created a run already."""
        if key is None:
            return await create()
        while earlier := self._in_progress.get(key):
            await earlier.wait()
        if known := self._keys.find(key):
            if (entry := self._registry.by_uid(known[0])) is None:
                return structs.replace(known[1], removed=True)
            await self._await_start(entry)
            return entry.run
        self._in_progress[key] = asyncio.Event()
        try:
            return await create()
        finally:
            self._in_progress.pop(key).set()

    def lock(self, subject: str) -> asyncio.Lock:
        """To hold from looking for a live run until one has started, so that two requests at once start one."""
        return self._locks.setdefault(subject, asyncio.Lock())

    async def submit(
        self, spec: RunSpec, key: str | None, task: TaskCall | None = None, warnings: Sequence[str] = ()
    ) -> Run:
        self.check(spec)
        return await self.confirm(self.accept(spec, key, task, warnings=list(warnings)), spec, key)

    def check_size(self, cols: int, rows: int) -> None:
        if max(cols, rows) > (most := self._limits.terminal_cells):
            raise TermbusError("TOO_LARGE", f"a terminal of {cols}x{rows} is past limits.terminal_cells ({most})")

    def check(self, spec: RunSpec, along_with: int = 0) -> None:
        """Raise if the spec cannot be accepted now. `along_with` counts the other runs of the same request."""
        queue, limits = self._dispatcher.queue, self._limits
        if contradiction := spec.contradiction():
            raise TermbusError("INVALID", contradiction)
        self.check_size(spec.cols, spec.rows)
        self._workspaces.root_of(spec.workspace)
        if spec.id and self._registry.table.has(spec.id):
            raise TermbusError("CONFLICT", f"the id {spec.id} is in use: choose another, or remove that run")
        waits = [needed for id in spec.after if not (needed := self._registry.get(id)).run.ended]
        if self.closed:
            raise TermbusError("UNAVAILABLE", "termbus is shutting down")
        if not self._dispatcher.place(spec.on_pty, spec.worker):
            raise self._no_worker(spec)
        if spec.if_busy == "refuse" and queue.is_full(spec.group):
            state = "paused" if self._dispatcher.groups.is_paused(spec.group or "") else "busy"
            raise TermbusError("BUSY", f"the group {spec.group} is {state}")
        if waits or along_with or queue.is_full(spec.group):
            if queue.waiting + along_with >= limits.queued_runs:
                raise TermbusError("BUSY", f"{queue.waiting} runs are queued, which is limits.queued_runs")
        elif queue.active >= limits.live_runs:
            raise TermbusError("BUSY", f"{queue.active} runs are live, which is limits.live_runs: end some first")
        self._db.check_room()

    def accept(
        self,
        spec: RunSpec,
        key: str | None,
        task: TaskCall | None = None,
        *,
        needs_free_ports: Sequence[int] = (),
        **fields: Any,
    ) -> RunEntry:
        """Add a run for a spec that has passed `check`. `confirm` or `announce` must follow, with no `await` between.

        `fields` are those of the Run that do not come from its spec.
        """
        table = self._registry.table
        run = structs.replace(_new_run(spec, spec.id or table.new_id()), **fields)
        run.task = printable(task.name) if task else None
        workspace = self._workspaces.all.get(spec.workspace or "") or (None if spec.cwd else self._workspaces.default)
        run.workspace = workspace.id if workspace else None
        entry = RunEntry(table.next_seq(), os.urandom(12).hex(), run, spec.worker, announced=False)
        root = workspace.root if workspace else None
        self._registry.add(entry, StoredSpec(spec, root, task=task, needs_free_ports=list(needs_free_ports)))
        if key:
            self._keys.insert(key, entry)
        needs = [needed for id in spec.after if (needed := self._registry.get(id)).run.status != "succeeded"]
        self._dispatcher.enqueue(entry, needs)
        if failed := next((needed.run for needed in needs if needed.run.ended), None):
            self._dispatcher.skip(entry, failed)
        return entry

    async def confirm(self, entry: RunEntry, spec: RunSpec, key: str | None) -> Run:
        """The run, once a worker has started it or has checked its spec. A refused run is removed, and this raises."""
        refusals = self._dispatcher.refusals
        refusals[entry.uid] = None
        try:
            self._dispatcher.advance()
            if not entry.instance and not entry.run.ended:
                await self._check_with_worker(entry, spec)
            await self._await_start(entry)
            if refusal := refusals[entry.uid]:
                if key:
                    self._keys.delete(key)
                raise refusal
            self.announce(entry)
            return entry.run
        finally:
            del refusals[entry.uid]
            self._dispatcher.advance()

    def announce(self, entry: RunEntry) -> None:
        if not entry.announced:
            self._registry.change(entry, entry.run)

    async def _await_start(self, entry: RunEntry) -> None:
        def starting() -> bool:
            return entry.run.status == "queued" and bool(entry.instance or self._dispatcher.lacks_worker(entry))

        await self._registry.until(entry, lambda: not starting(), _START_SECONDS)

    async def _check_with_worker(self, entry: RunEntry, spec: RunSpec) -> None:
        if not (worker := self._dispatcher.place(spec.on_pty, spec.worker)):
            return
        try:
            plan = await self._pool.ask(
                worker.name, PlanRun(LaunchSpec.of(spec), self._workspaces.root_of(entry.run.workspace))
            )
        except TermbusError as error:
            # A folder that is missing now may be created by one of the runs that this one comes after.
            may_resolve_later = error.code == "UNAVAILABLE" or (spec.after and error.code == "INVALID")
            if not (may_resolve_later or entry.instance or entry.announced):
                self._dispatcher.withdraw(entry, error)
        else:
            if not entry.announced:
                entry.run = structs.replace(entry.run, name=entry.run.name or plan.name, argv=plan.argv, cwd=plan.cwd)

    def _no_worker(self, spec: RunSpec) -> TermbusError:
        kind = worker_kind(spec.on_pty)
        named = self._pool.workers.get(spec.worker or "")
        if named and named.kind != kind:
            return TermbusError("INVALID", f"{named.name} is a {named.kind}, and this run needs a {kind}")
        if outdated := [it.name for it in self._pool.reachable(kind) if it.outdated and spec.worker in (None, it.name)]:
            return TermbusError("UNAVAILABLE", outdated_message(outdated[0]))
        if spec.worker and not named and (others := self._pool.reachable(kind)) and others[0].heartbeats > 1:
            known = ", ".join(worker.name for worker in others)
            return TermbusError("NOT_FOUND", f"there is no worker {spec.worker}: use one of {known}")
        return unreachable_error(spec.worker or f"the {kind}")


def _new_run(spec: RunSpec, id: str) -> Run:
    return Run(
        id=id,
        name=printable(spec.name) if spec.name else default_name(spec),
        kind=spec.kind,
        pty=spec.on_pty,
        argv=[printable(word) for word in ([spec.shell] if spec.shell else spec.argv)],
        cwd=spec.cwd and printable(spec.cwd),
        workspace=spec.workspace,
        group=spec.group and printable(spec.group),
        cols=spec.cols if spec.on_pty else None,
        rows=spec.rows if spec.on_pty else None,
        created_at=time.time(),
        profile=spec.profile and printable(spec.profile),
        after=spec.after,
        detached=spec.detached,
        priority=spec.priority,
        retries=spec.retries,
        origin=spec.origin and printable(spec.origin),
    )

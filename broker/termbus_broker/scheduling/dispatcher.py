"""Sending each accepted run to a worker exactly once, and applying what the workers report.

The catalog records which worker gets a run before the run is sent. After a broken connection it is sent again only to a
worker that is sure not to have started it.
"""

import logging
import time
from collections import Counter, deque
from collections.abc import Iterable

from msgspec import structs

from termbus_broker.catalog.database import Database
from termbus_broker.catalog.discards import DiscardTable
from termbus_broker.catalog.groups import GroupTable
from termbus_broker.catalog.runs import RunEntry
from termbus_broker.scheduling.queue import Queue
from termbus_broker.scheduling.registry import Registry
from termbus_broker.transport.worker_pool import WorkerInfo, WorkerPool
from termbus_contracts import wire
from termbus_contracts.config import Config
from termbus_contracts.errors import TermbusError
from termbus_contracts.launch import LaunchSpec, ProcessState
from termbus_contracts.operations.catalog import Stop, WorkerStatus
from termbus_contracts.runs import TRANSITIONS, Run
from termbus_contracts.workers import Discard, Heartbeat, Hello, Report, ReportAck, ResendReports, Start
from termbus_runtime.startup_id import is_this_startup, startup_id

# A discard has no reply. It counts as delivered once its worker has stayed connected for this many heartbeats.
_DISCARD_HEARTBEATS = 10
# A start that kills or hangs its worker must not be sent to each successor for ever.
_MAX_RESENDS = 3
# Enough to catch up with a lowered limit, without holding up the loop.
_PRUNED_AT_ONCE = 50

PROCESS_HOLD = "process:"
"""Starts an entry of `blocked_by` that names something in a stack."""

log = logging.getLogger(__name__)


def worker_kind(pty: bool) -> str:
    return "ptyworker" if pty else "taskworker"


class Dispatcher:
    def __init__(self, db: Database, config: Config, registry: Registry, pool: WorkerPool) -> None:
        self.groups = GroupTable(db, config)
        self.queue = Queue(self.groups)
        self.load: Counter[str | None] = Counter()
        """How many live runs each worker has."""
        self.refusals: dict[str, TermbusError | None] = {}
        """By uid, the runs whose sender is waiting to hear of a refusal."""
        self._db = db
        self._limits = config.limits
        self._registry = registry
        self._pool = pool
        self._discards = DiscardTable(db)
        self._by_seq: dict[int, RunEntry] = {}
        self._resends: Counter[int] = Counter()
        self._stale_blockers: set[int] = set()
        """The queued runs whose `blocked_by` may have changed."""
        self._to_acknowledge: dict[str, Report] = {}
        """By uid, the latest of the reports that are applied and not yet stored."""
        self.rebooted = not is_this_startup(stored := db.get("boot"))
        """Whether the machine has been restarted since the last broker. The next commit stores that it has."""
        if stored != startup_id():
            db.set("boot", startup_id())
        self._load_queue()

    def enqueue(self, entry: RunEntry, needs: Iterable[RunEntry] = ()) -> None:
        self._by_seq[entry.seq] = entry
        if entry.instance:
            self.queue.activate(entry.seq, entry.run.group)
            self.load[entry.run.worker] += 1
        else:
            # The stored Run is the only record of the processes that it still waits for.
            holds = [name for name in entry.run.blocked_by if name.startswith(PROCESS_HOLD)]
            self.queue.add(entry.seq, entry.run.group, [needed.seq for needed in needs], holds, entry.run.priority)
            self._stale_blockers.add(entry.seq)

    def lift(self, entry: RunEntry, hold: str) -> None:
        """The queued run need not wait for this process any more."""
        self.queue.lift(entry.seq, hold)
        self._stale_blockers.add(entry.seq)

    def place(self, pty: bool, wanted: str | None) -> WorkerInfo | None:
        """The least busy worker that can take such a run now."""
        workers = [it for it in self._pool.reachable(worker_kind(pty)) if wanted in (None, it.name) and not it.outdated]
        return min(workers, key=lambda worker: self.load[worker.name], default=None)

    def lacks_worker(self, entry: RunEntry) -> bool:
        """Whether a queued run would start now if there were a worker for it."""
        return self.queue.is_due(entry.seq) and not self._place(entry)

    def advance(self) -> bool:
        """Store what has changed, and send what may start. Returns whether everything is stored."""
        sent = []
        for seq in self.queue.take(self._limits.live_runs, lambda seq: bool(self._place(self._by_seq[seq]))):
            worker = self._place(entry := self._by_seq[seq])
            assert worker is not None
            entry.instance, entry.run.worker, entry.run.blocked_by = worker.instance, worker.name, []
            self.load[worker.name] += 1
            self._registry.table.update(entry)
            sent.append(entry)
        while self._stale_blockers:
            self._update_blockers(self._stale_blockers.pop())
        stored = self._db.commit()
        for entry in sent:
            self._send(entry)
        return stored

    def end(self, entry: RunEntry, status: str, reason: str, message: str) -> None:
        """End a run that no worker will report on."""
        self._finish(entry, _ended(entry.run, status, reason, message))

    def skip(self, entry: RunEntry, needed: Run) -> None:
        """End a queued run, since one that it comes after has not succeeded."""
        self._finish(entry, _skipped(entry.run, needed))

    def withdraw(self, entry: RunEntry, error: TermbusError) -> None:
        """Refuse a run that has not been announced, so that it leaves no trace."""
        self.refusals[entry.uid] = error
        dependants = self._release(entry, succeeded=False)
        self._registry.delete(entry)
        for later in dependants:
            self.end(later, "skipped", "dependency", f"it comes after {entry.run.id}, which was refused")

    def remove(self, entry: RunEntry) -> None:
        self._registry.delete(entry)
        if worker := entry.run.worker:
            self._discards.insert(entry.uid, worker)
            self._pool.notify(worker, Discard([entry.uid]))

    def worker_statuses(self) -> list[WorkerStatus]:
        """The workers that have said hello to this broker, and those that have not but still have live runs."""
        statuses = {
            worker.name: WorkerStatus(worker.name, worker.kind, worker.reachable, self.load[worker.name])
            for worker in self._pool.workers.values()
        }
        for entry in self._by_seq.values():
            if (name := entry.run.worker or entry.wanted_worker) and name not in statuses:
                statuses[name] = WorkerStatus(name, worker_kind(entry.run.pty), False, self.load[name])
        return list(statuses.values())

    def forget_worker(self, name: str) -> list[Run]:
        """End the runs that this worker had, and the queued ones that can start nowhere else."""
        entries = [entry for entry in self._by_seq.values() if name in (entry.run.worker, entry.wanted_worker)]
        for entry in reversed(entries):
            self._end_lost(entry, f"its worker {name} was forgotten")
        self._pool.workers.pop(name, None)
        self.advance()
        return [entry.run for entry in entries]

    def on_report(self, report: Report) -> None:
        """`store_reports` must follow before any request is answered. Reports that arrive together share one call."""
        entry = self._registry.by_uid(report.uid) or self._restore_from_backup(report)
        if entry and report.refusal and not entry.announced and entry.uid in self.refusals:
            self.withdraw(entry, TermbusError(report.refusal, report.state.message or ""))
        elif entry:
            self._apply(entry, report.state)
        self._to_acknowledge[report.uid] = report

    def store_reports(self) -> None:
        reports, self._to_acknowledge = self._to_acknowledge, {}
        # The worker keeps a run's journal until this acknowledgement, so a result that is not stored yet is not lost.
        if reports and self.advance():
            for report in reports.values():
                self._pool.acknowledge(report.worker, ReportAck(report.uid, report.serial))

    def on_hello(self, worker: WorkerInfo, hello: Hello) -> None:
        held, unsent = set(hello.runs), []
        for entry in [entry for entry in self._by_seq.values() if entry.run.worker == worker.name]:
            if entry.uid not in held and not self._may_resend(entry, hello):
                self._end_lost(entry, f"{worker.name} came back without it")
                continue
            if entry.instance != hello.instance:
                entry.instance = hello.instance
                self._registry.table.update(entry)
            if entry.uid not in held and not entry.run.started_at and not worker.outdated:
                unsent.append(entry)
        self._db.commit()
        for entry in unsent:
            self._send(entry)
        self._resume_stopping_tasks(worker, held)
        self._reconcile(worker, [uid for uid in hello.runs if uid not in self._registry.live])
        if worker.name in self._discards.workers:
            self._pool.notify(worker.name, Discard(self._discards.of(worker.name)))
        self.advance()

    def on_heartbeat(self, worker: WorkerInfo, heartbeat: Heartbeat) -> None:
        for uid, offset in heartbeat.offsets.items():
            if entry := self._registry.live.get(uid):
                entry.run.end_offset = max(entry.run.end_offset, offset)
        if worker.name in self._discards.workers and worker.heartbeats > _DISCARD_HEARTBEATS:
            self._discards.forget(worker.name, _DISCARD_HEARTBEATS)

    def prune(self) -> None:
        if (excess := self._registry.table.ended_count - self._limits.ended_runs) > 0:
            for entry in self._registry.table.oldest_ended(min(excess, _PRUNED_AT_ONCE)):
                self.remove(entry)

    def _may_resend(self, entry: RunEntry, hello: Hello) -> bool:
        """A worker can be sure only of what it was sent itself, or what the predecessor that it names was sent."""
        if entry.instance == hello.instance:
            return True
        self._resends[entry.seq] += 1
        unstarted = entry.instance == hello.predecessor and not entry.run.started_at
        return unstarted and self._resends[entry.seq] <= _MAX_RESENDS

    def _resume_stopping_tasks(self, worker: WorkerInfo, uids: Iterable[str]) -> None:
        """A broker may have died after it stored a task's stop, and before it told the workers of the task's steps."""
        for step in filter(None, map(self._registry.live.get, uids)):
            if step.run.parent and (task := self._registry.table.parent_of(step)) and task.run.reason == "stop":
                self._pool.ask_without_waiting(worker.name, Stop(step.run.id), step.uid)

    def _update_blockers(self, seq: int) -> None:
        if (needs := self.queue.needs(seq)) is None:
            return
        entry = self._by_seq[seq]
        group = [f"group:{entry.run.group}"] if entry.run.group else []
        blocked_by = [*(self._by_seq[needed].run.id for needed in needs), *self.queue.holds(seq)] or group
        if not entry.announced:
            entry.run.blocked_by = blocked_by
        elif blocked_by != entry.run.blocked_by:
            self._registry.change(entry, structs.replace(entry.run, blocked_by=blocked_by))

    def _reconcile(self, worker: WorkerInfo, uids: list[str]) -> None:
        """Deal with runs that a worker has, although they are not live in the catalog."""
        unknown = []
        for uid in uids:
            if self._registry.by_uid(uid) or self._discards.has(uid):
                # The worker was forgotten and has come back. Nobody could see or stop what it still runs.
                self._pool.ask_without_waiting(worker.name, Stop(uid), uid)
            else:
                unknown.append(uid)
        if unknown:
            self._pool.notify(worker.name, ResendReports(unknown))

    def _end_lost(self, entry: RunEntry, message: str) -> None:
        run = _ended(entry.run, "lost", "worker_lost", message)
        self._finish(entry, structs.replace(run, incomplete=entry.instance is not None))

    def _place(self, entry: RunEntry) -> WorkerInfo | None:
        return self.place(entry.run.pty, entry.wanted_worker)

    def _send(self, entry: RunEntry) -> None:
        stored = self._registry.specs.for_start(entry.seq)
        assert stored is not None
        assert entry.run.worker is not None
        spec = structs.replace(LaunchSpec.of(stored.spec, entry.run), needs_free_ports=stored.needs_free_ports)
        start = Start(entry.uid, spec, stored.root, wire.pack(entry.run))
        if not self._pool.notify(entry.run.worker, start):
            # The message was not sent, so the run cannot have started, and goes back into the queue.
            self.load[entry.run.worker] -= 1
            entry.instance = entry.run.worker = None
            self._registry.table.update(entry)
            self.queue.put_back(entry.seq, entry.run.priority)
            self._db.commit()
        self._registry.wake(entry)

    def _apply(self, entry: RunEntry, state: ProcessState) -> None:
        known = entry.run
        # A quick run's first report can be dropped, so a queued run may also go straight to a running one's endings.
        allowed = {"running", *TRANSITIONS["running"], *TRANSITIONS[known.status]}
        if known.ended or state.status not in allowed:
            return
        run = state.applied_to(known)
        if run.ended:
            self._finish(entry, run)
        elif (run := structs.replace(run, end_offset=max(run.end_offset, known.end_offset))) != known:
            self._registry.change(entry, run)

    def _finish(self, entry: RunEntry, run: Run) -> None:
        endings = deque([(entry, run)])
        # A task comes after all of its steps, so it is skipped in the same call in which the first of them fails.
        failed_steps: dict[str | None, Run] = {}
        while endings:
            entry, run = endings.popleft()
            if not entry.run.ended:
                self._registry.change(entry, run)
                failed_steps.setdefault(run.parent, run)
                for later in self._release(entry, succeeded=run.status == "succeeded"):
                    endings.append((later, _skipped(later.run, failed_steps.get(later.run.id, run))))
        self.prune()

    def _release(self, entry: RunEntry, *, succeeded: bool) -> list[RunEntry]:
        del self._by_seq[entry.seq]
        del self._resends[entry.seq]
        if entry.instance:
            self.load[entry.run.worker] -= 1
        self._stale_blockers.update(self.queue.dependants(entry.seq))
        return [self._by_seq[seq] for seq in self.queue.finish(entry.seq, succeeded=succeeded)]

    def _restore_from_backup(self, report: Report) -> RunEntry | None:
        """Add a run that a worker has and the catalog lacks, as after the catalog was damaged."""
        table, run = self._registry.table, wire.unpack(report.backup, Run)
        if report.refusal or self._discards.has(report.uid) or table.has(run.id):
            return None
        log.warning("run %s was not in the catalog, and has been added", run.id)
        unstarted = structs.replace(run, status="queued", started_at=None, ended_at=None)
        worker = self._pool.workers.get(run.worker or "")
        entry = RunEntry(table.next_seq(), report.uid, unstarted, instance=worker.instance if worker else "unknown")
        self._registry.add(entry, None)
        self.enqueue(entry)
        return entry

    def _load_queue(self) -> None:
        earlier: dict[str, RunEntry] = {}
        for entry in self._registry.live.values():
            self.enqueue(entry, [earlier[id] for id in entry.run.after if id in earlier])
            earlier[entry.run.id] = entry
        if self.rebooted:
            for entry in reversed(earlier.values()):
                if not entry.instance:
                    self.end(entry, "skipped", "reboot", "the machine was restarted while it was queued")


def _ended(run: Run, status: str, reason: str, message: str) -> Run:
    return structs.replace(
        run,
        status=status,
        reason=reason,
        message=message,
        ended_at=time.time(),
        takes_input=False,
        blocked_by=[],
        substate=None,
        substate_since=None,
        foreground=None,
        retry_at=None,
        stopping=False,
    )


def _skipped(run: Run, cause: Run) -> Run:
    if cause.parent != run.id:
        return _ended(run, "skipped", "dependency", f"it comes after {cause.id}, which ended {cause.status}")
    ending = "failed" if cause.status == "failed" else f"was {cause.status}"
    why = f"its step {cause.name} (run {cause.id}) {ending}: {cause.message or cause.reason}"
    return structs.replace(_ended(run, "skipped", "dependency", why), failed_step=cause.id)

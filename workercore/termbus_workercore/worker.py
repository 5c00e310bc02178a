"""A worker's main function: it adopts the previous worker's runs, starts new ones, answers requests, and shuts down."""

import asyncio
import logging
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from msgspec import structs

from termbus_contracts import wire
from termbus_contracts.errors import TermbusError, printable
from termbus_contracts.fields import Request
from termbus_contracts.launch import LaunchSpec, ProcessState, RunSummary
from termbus_contracts.operations import OPERATIONS
from termbus_contracts.stack_plans import STACK_OPERATIONS
from termbus_contracts.workers import WORKER_OPERATIONS, Start
from termbus_runtime.background import BackgroundTasks
from termbus_runtime.files import private_folder
from termbus_runtime.handler_table import HandlerTable
from termbus_runtime.request_parsing import parse_or_refuse
from termbus_runtime.requests import answer
from termbus_runtime.service import Service, run_service
from termbus_workercore import system
from termbus_workercore.broker_connection import BrokerConnection
from termbus_workercore.context import WorkerContext
from termbus_workercore.handlers import HANDLERS, RequestContext
from termbus_workercore.io.inflight import InflightFlags
from termbus_workercore.io.output import Publisher
from termbus_workercore.launching.launch import resolve
from termbus_workercore.launching.worker_environment import WORKER_ENVIRONMENT
from termbus_workercore.live_run import LiveRun
from termbus_workercore.ports import describe_holder
from termbus_workercore.probes.command import end_orphaned_probe
from termbus_workercore.recovery.adoption import Recovery
from termbus_workercore.recovery.fd_store_client import DescriptorStoreClient
from termbus_workercore.recovery.journal import Journal, JournalEntry
from termbus_workercore.run.lifecycle import Cause, Lifecycle, State
from termbus_workercore.run.outcome import failure, outcome
from termbus_workercore.storage.archive import Archive
from termbus_workercore.system.interface import Listener

_REQUESTS = OPERATIONS | WORKER_OPERATIONS | STACK_OPERATIONS
# How long a shutdown waits for the broker to acknowledge the last reports, or the supervisor to take the descriptors.
_SHUTDOWN_WAIT_SECONDS = 3.0
# Recordings and trims follow output by a few seconds, so disk budgets are checked for this many heartbeats after it.
_BUDGET_CHECKS = 10

log = logging.getLogger(__name__)


@dataclass
class WorkerType:
    """What differs between a ptyworker and a taskworker."""

    kind: str
    run_class: Callable[[LaunchSpec], Callable[[WorkerContext, str, Journal, InflightFlags], LiveRun]]
    handlers: HandlerTable[RequestContext]
    on_startup: Callable[[], object] = lambda: None


def run_worker(worker_type: WorkerType, name: str | None) -> int:
    system.prepare_to_spawn()
    supervised = "TERMBUS_SUPERVISED" in os.environ

    async def serve(service: Service) -> None:
        WORKER_ENVIRONMENT.begin(service, supervised=supervised)
        await Worker(service, worker_type).serve()

    return run_service(worker_type.kind, serve, name)


class Worker:
    def __init__(self, service: Service, worker_type: WorkerType) -> None:
        self._service = service
        self._type = worker_type
        self._handlers = HANDLERS | worker_type.handlers
        folder = private_folder(service.home.workers / service.name)
        self._problems = service.problems
        fd_store = DescriptorStoreClient(service.home, service.name)
        # This comes first, since a journal from a newer termbus must stop the worker before it has changed anything.
        self._recovery = Recovery(private_folder(folder / "live"), fd_store, self._problems.add_permanent)
        self._runs: dict[str, LiveRun] = {}
        """The runs whose files are open."""
        self._unacknowledged: dict[str, LiveRun | None] = {}
        """Closed runs whose end the broker has yet to acknowledge. None for one that failed before it had a journal."""
        self._discard_when_closed: set[str] = set()
        self._budget_checks = _BUDGET_CHECKS
        self._sent_offsets: dict[str, int] = {}
        """The end of each live run's output, as the broker was last told."""
        self._tasks = BackgroundTasks()
        self._broker = BrokerConnection(service, self)
        self._context = WorkerContext(
            service.config,
            Archive(folder, service.config.limits, self._recovery.uids, self._problems.add_permanent),
            fd_store,
            Publisher(self._broker.publish, service.config.limits.event_bytes),
            self._tasks,
            self._broker.report,
            self._problems.add_temporary,
        )
        self._broker.predecessor = self._recovery.adopt_all(
            self._broker.predecessor, self._context.archive, self._tasks, self._add
        )
        for run in self._runs.values():
            end_orphaned_probe(run, self._tasks)
        if self._runs:
            log.info("adopted %d runs", len(self._runs))

    async def serve(self) -> None:
        self._type.on_startup()
        self._tasks.start(self._broker.stay_registered())
        self._service.on_heartbeat = self._on_heartbeat
        self._service.before_hand_over = self._why_not_hand_over
        if (mode := await self._service.shutdown_requested) == "stop":
            await self._stop_all()
        self._service.on_heartbeat = lambda: None
        self._broker.close()
        await asyncio.gather(*(run.hand_over() for run in self._runs.values()))
        await self._tasks.cancel()
        if mode == "hand_over":
            self._context.fd_store.copy_to_standby()
        self._context.archive.close()

    def known_runs(self) -> list[str]:
        return [*self._runs, *self._unacknowledged]

    def on_registered(self, instance: str) -> None:
        self._recovery.account_for(instance)
        self._sent_offsets.clear()
        self._context.ticking.update(self._runs)

    def on_start(self, start: Start) -> None:
        if start.uid in self._runs or start.uid in self._unacknowledged:
            return
        try:
            for port in start.spec.needs_free_ports:
                if listeners := system.find_listeners(port):
                    self._unacknowledged[start.uid] = None
                    self._tasks.start(self._report_port_in_use(start, port, listeners))
                    return
            run = self._create(start)
        except Exception as error:
            self._report_failed_start(start, error)
        else:
            run.start()

    def on_resend(self, uids: list[str]) -> None:
        for uid in uids:
            if (run := self._runs.get(uid)) and not run.ended.done():
                run.reporter.report()

    def on_discard(self, uids: list[str]) -> None:
        for uid in uids:
            if uid in self._runs:
                self._discard_when_closed.add(uid)
            else:
                self._context.archive.discard(uid)

    def on_acknowledged(self, uid: str) -> None:
        if run := self._unacknowledged.pop(uid, None):
            run.delete_journal()

    def on_request(self, frames: list[bytes], reply: Callable[[bytes], object]) -> None:
        if parsed := parse_or_refuse(frames[0], _REQUESTS, reply):
            handle = partial(self._handle, parsed.request, parsed.key, frames[1].decode(), frames[2])
            answer(handle, parsed.ref, reply, self._tasks)

    def _handle(self, request: Request[Any], key: str | None, uid: str, ended_run: bytes) -> object:
        ended = wire.unpack(ended_run, RunSummary) if ended_run else None
        if ended is None and (closed := self._unacknowledged.get(uid)):
            ended = closed.summary()
        if (handler := self._handlers.get(type(request))) is None:
            raise TermbusError("CONFLICT", f"`{request.op}` is for a run on a PTY, and this one is on pipes")
        return handler(RequestContext(self._context, self._runs, uid, ended, key), request)

    def _create(self, start: Start) -> LiveRun:
        if (most := system.max_live_runs()) is not None and len(self._runs) >= most:
            cause = f"{self._service.name} has {most} live runs, and its limit on descriptors has room for no more"
            raise TermbusError("BUSY", f"{cause}: end some, or start termbus under a higher `ulimit -Hn`")
        spec = start.spec
        launch = resolve(spec, start.root, self._service.config, WORKER_ENVIRONMENT.for_run(spec))
        launch.env["TERMBUS_RUN_ID"] = spec.id
        argv, cwd = [printable(word) for word in launch.argv], printable(launch.cwd)
        state = ProcessState(argv=argv, cwd=cwd, withheld=launch.withheld, **_size(spec))
        flags = self._recovery.inflight.take()
        entry = JournalEntry(structs.replace(spec, env={}, traits=None), launch, start.backup, flags.slot, state)
        return self._add(start.uid, self._recovery.create_journal(start.uid, entry), flags)

    def _add(self, uid: str, journal: Journal, flags: InflightFlags) -> LiveRun:
        run = self._runs[uid] = self._type.run_class(journal.entry.spec)(self._context, uid, journal, flags)
        run.on_closed = lambda: self._on_closed(run)
        run.request_tick()
        return run

    def _report_failed_start(self, start: Start, error: Exception) -> None:
        """For an error that came before there was a `LiveRun`. A TermbusError is a refusal of the spec."""
        if isinstance(error, TermbusError):
            life, refusal = Lifecycle(cause=Cause("refused", error.message)), error.code
        else:
            log.error("run %s could not be prepared", start.spec.id, exc_info=error)
            failed = failure(error, State.STARTING, start.spec.name or start.spec.id)
            life, refusal = Lifecycle(cause=failed.cause, exit=failed.exit), None
        self._report_never_started(start, life, refusal)

    async def _report_port_in_use(self, start: Start, port: int, listeners: list[Listener]) -> None:
        message = await asyncio.to_thread(describe_holder, port, listeners, self._service.home.workers)
        self._report_never_started(start, Lifecycle(cause=Cause("port_in_use", message)))

    def _report_never_started(self, start: Start, life: Lifecycle, refusal: str | None = None) -> None:
        self._unacknowledged[start.uid] = None
        state = ProcessState(**outcome(life), **_size(start.spec), ended_at=time.time())
        self._broker.report(start.uid, state, start.backup, refusal)

    def _on_closed(self, run: LiveRun) -> None:
        self._unacknowledged[run.uid] = self._runs.pop(run.uid)
        self._sent_offsets.pop(run.uid, None)
        self._recovery.inflight.release(run.flags)
        self._context.archive.add(run.uid, run.files)
        if run.uid in self._discard_when_closed:
            self._discard_when_closed.remove(run.uid)
            self._context.archive.discard(run.uid)
        if self._broker.is_acknowledged(run.uid):
            self.on_acknowledged(run.uid)

    def _on_heartbeat(self) -> None:
        if not self._service.has_lost_home():
            self._context.fd_store.reconnect()
        moved, archive = self._tick_runs(), self._context.archive
        self._broker.send_heartbeat([printable(text) for text in self._problems.current()], moved)
        self._budget_checks = _BUDGET_CHECKS if moved or archive.grew else max(self._budget_checks - 1, 0)
        if self._budget_checks:
            archive.enforce([run.maintenance for run in self._runs.values()])

    def _tick_runs(self) -> dict[str, int]:
        """Gives the end of the output of each run where that has moved."""
        ticking, reachable, moved = self._context.ticking, self._broker.reachable, {}
        for uid in ticking.copy():
            ticking.remove(uid)
            if run := self._runs.get(uid):
                run.tick(broker_reachable=reachable)
                if self._sent_offsets.get(uid) != run.files.log.end:
                    moved[uid] = run.files.log.end
        # A heartbeat that may not arrive is followed by another with the same offsets.
        self._sent_offsets.update(moved) if reachable else ticking.update(moved)
        return moved

    async def _why_not_hand_over(self) -> str | None:
        if await _wait_briefly(self._can_hand_over):
            return None
        return "no supervisor holds its runs' descriptors, so they would end: run `termbus restart`"

    def _can_hand_over(self) -> bool:
        self._context.fd_store.reconnect()
        return self._context.fd_store.holds_everything or all(run.spec.detached for run in self._runs.values())

    async def _stop_all(self) -> None:
        asked: set[str] = set()
        # A start that was on its way may arrive while the others are being stopped.
        while runs := [run for run in self._runs.values() if not run.spec.detached and run.uid not in asked]:
            for run in runs:
                asked.add(run.uid)
                run.stop(Cause("shutdown", "termbus was shut down"))
            await asyncio.gather(*(run.stopped() for run in runs), return_exceptions=True)
            await _wait_briefly(lambda: not self._broker.reachable or asked.isdisjoint(self.known_runs()))


def _size(spec: LaunchSpec) -> dict[str, Any]:
    return {"cols": spec.cols, "rows": spec.rows} if spec.on_pty else {}


async def _wait_briefly(condition: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + _SHUTDOWN_WAIT_SECONDS
    while not condition() and time.monotonic() < deadline:  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    return condition()

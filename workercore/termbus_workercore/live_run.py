"""One run in its worker, from its start or adoption until its files are closed.

`LiveRun` applies the table in run/lifecycle.py to each event, and carries out the effects that come back. It alone
writes the run's journal: each of its parts owns its own state, and calls back when that has changed. Subclasses add
what differs between a run on a PTY, one on pipes and a detached one.
"""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from termbus_contracts.errors import TermbusError
from termbus_contracts.events import Chunk
from termbus_contracts.launch import ProcessState, RunSummary, base_name
from termbus_contracts.operations.process import Held, Hold, Input, Typed
from termbus_contracts.workers import HEARTBEAT_SECONDS
from termbus_runtime.background import BackgroundTasks
from termbus_runtime.fd_store import NOTHING_STARTED, Started
from termbus_runtime.startup_id import is_this_startup, startup_id
from termbus_workercore.context import WorkerContext
from termbus_workercore.io.inflight import Flag, InflightFlags
from termbus_workercore.launching.launch import Launch
from termbus_workercore.recording.log_maintenance import LogMaintenance
from termbus_workercore.recording.recorder import Recorder
from termbus_workercore.recovery.adoption import TakeDescriptors
from termbus_workercore.recovery.journal import Journal
from termbus_workercore.run import lifecycle
from termbus_workercore.run.lifecycle import Cause, Completed, Effect, Event, Lifecycle, SpawnedProcess, State
from termbus_workercore.run.outcome import failure, on_stop_warning, outcome
from termbus_workercore.run.reporter import Reporter
from termbus_workercore.run.side_command import wait_and_clean_up
from termbus_workercore.run.stop_sequence import ON_STOP_SECONDS
from termbus_workercore.run.substate import Substate
from termbus_workercore.run_io import RunIo
from termbus_workercore.run_processes import RunProcesses
from termbus_workercore.system.interface import BeforeExec, Child, Command, Process, Sink

INTERRUPTED = Cause("stop", "interrupted between two tries")
# Like a queued run, yesterday's job must not start unattended.
_REBOOTED = Cause("worker_lost", "the machine was restarted before its next try")

log = logging.getLogger(__name__)


class LiveRun(ABC):
    def __init__(self, worker: WorkerContext, uid: str, journal: Journal, flags: InflightFlags) -> None:
        entry = journal.entry
        self.uid = uid
        self.spec = entry.spec
        self.flags = flags
        self.ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        """Done once the final status has been reported."""
        self.on_closed: Callable[[], None] = lambda: None
        self.resources = ExitStack()
        """What is closed once the run has ended. A worker that hands over leaves all of it as it is."""
        self.files = worker.archive.open(uid, self.spec.kind, max(flags.end, entry.state.end_offset))
        self.files.last_input = entry.input.offset
        self.reporter = Reporter(entry.state, lambda: self.files.log.end, self._send_report)
        self.io = RunIo(worker, self.spec, self.files, flags, self.reporter, entry.records)
        self.substate = Substate(
            self.reporter, asked=bool(entry.extra.get("asked")), save_asked=lambda asked: self.save_extra(asked=asked)
        )
        self.io.on_typed = lambda data, offset: self.substate.on_input(data)
        self.io.on_prompt = partial(self.substate.ask, "prompt")
        self.io.on_stop_needed = self.stop
        self.io.on_records_progress = lambda position: journal.write(records=position, state=self.reporter.state)
        self._tasks = BackgroundTasks()
        recorder = self._make_recorder(worker, journal)
        self.maintenance = LogMaintenance(self.files.log, recorder, self.may_trim, self._tasks)
        self.io.output.listeners.append(self._on_output)
        self._worker = worker
        self._journal = journal
        self._events: deque[Event] = deque()
        self._step: asyncio.Task[None] | None = None
        self._exit_watch: asyncio.Task[None] | None = None
        self._timeout: asyncio.Task[None] | None = None
        self._log_resumed = False
        self._stop_refusals: list[asyncio.Future[TermbusError]] = []
        self._processes = RunProcesses(uid, journal.path.parent, worker.fd_store, lambda: self.life.tries.attempt)

    # What a subclass provides.

    @abstractmethod
    def spawn(self, command: Command, before_exec: BeforeExec) -> Child: ...

    @abstractmethod
    def reattach(self, process: Process, descriptors: dict[str, int]) -> Child | None:
        """The child that the previous worker started, or None if these descriptors are not enough to go on."""

    def send_signal(self, signal: str) -> None:
        self.child.process.signal(signal)

    def close_try(self) -> None:  # noqa: B027
        """Forget what was true only of a try that is over. A later worker may call it again."""

    def may_trim(self, wanted: int) -> int:
        """The offset up to which the log can be trimmed, if it should be trimmed up to `wanted`."""
        return wanted

    async def finish_output(self) -> None:  # noqa: B027
        """Do what must follow the last read and precede the final status. It may be cancelled, and called again."""

    # What is known about the run.

    @property
    def life(self) -> Lifecycle:
        return self._journal.entry.life

    @property
    def launch(self) -> Launch:
        return self._journal.entry.launch

    @property
    def child(self) -> Child:
        assert self._processes.first is not None, "the run never started"
        return self._processes.first

    @property
    def extra(self) -> Mapping[str, Any]:
        """What a subclass has saved with `save_extra`, in this worker or an earlier one."""
        return self._journal.entry.extra

    def summary(self) -> RunSummary:
        spec, state = self.spec, self.reporter.state
        return RunSummary(
            id=spec.id,
            name=spec.name or base_name(state.argv[0]),
            kind=spec.kind,
            pty=spec.on_pty,
            argv=state.argv,
            created_at=state.started_at or state.ended_at or 0,
            status=state.status,
            started_at=state.started_at,
            cols=state.cols,
            rows=state.rows,
            end_offset=self.files.log.end,
        )

    def variable(self, name: str) -> str | None:
        """From the environment that the run started with."""
        return self._journal.entry.launch.env.get(name)

    def side_file(self, suffix: str) -> Path:
        """A path beside the journal, for a file that is needed only while the run is live."""
        return self._journal.path.with_suffix(suffix)

    # What its worker and the request handlers ask of it.

    def start(self) -> None:
        self.flags[Flag.NOT_STARTED] = True
        if self.spec.retries:
            self._journal.write(startup=startup_id())
        self.handle(lifecycle.Accepted())

    def adopt(self, take_descriptors: TakeDescriptors, started: Started | None) -> None:
        """Go on with a run of the previous worker. If that died while starting it, `started` may name its process."""
        life = self.life
        unstarted = life.state is State.STARTING and started == NOTHING_STARTED
        if unstarted:
            # Set before the descriptor store changes, which may be all that says so until now.
            self.flags[Flag.NOT_STARTED] = True
        found = (
            SpawnedProcess(started.pid, started.identity, time.time())
            if started and life.state is State.STARTING and not unstarted
            else None
        )
        reattached = self._processes.adopt(life.process or found, take_descriptors, self.reattach)
        if life.state is State.ON_STOP or life.on_stop_process:
            self._processes.adopt_on_stop(life.on_stop_process, take_descriptors)
        if unstarted or life.state in (State.CLEANING_UP, State.BACKING_OFF):
            self._resume_log()
        elif life.state is not State.ENDED and (not reattached or self.flags[Flag.OUTPUT] or self.flags[Flag.RECORDS]):
            self.reporter.change(incomplete=True)
        self.handle(lifecycle.AdoptedUnstarted() if unstarted else lifecycle.Adopted(reattached, found))
        if life.tries.retries_left and not is_this_startup(self._journal.entry.startup):
            self.handle(lifecycle.RetriesCancelled(_REBOOTED))

    def stop(self, cause: Cause, first_signal: str | None = None) -> None:
        self.handle(lifecycle.StopRequested(cause, first_signal))
        # A process that prints as it cleans up must not have to wait for a reader.
        self.io.end_backpressure()

    async def stopped(self) -> None:
        """Wait for the end of a stop that has begun, and raise if that is not permitted."""
        self._stop_refusals.append(refusal := asyncio.get_running_loop().create_future())
        await asyncio.wait([refusal, self.ended], return_when=asyncio.FIRST_COMPLETED)
        if refusal.done():
            raise refusal.result()

    def type(self, request: Input) -> Typed | Awaitable[Typed]:
        return self.io.type(request)

    def signal(self, signal: str) -> None:
        """SIGINT is how Ctrl+C reaches a run on pipes, and whoever presses that wants no more tries."""
        if signal == "SIGINT":
            self.handle(lifecycle.RetriesCancelled(INTERRUPTED))
        elif self.life.between_tries:
            raise TermbusError("CONFLICT", f"run {self.spec.id} is between two tries, and has no process to signal")
        self.send_signal(signal)

    def hold(self, request: Hold) -> Held:
        held = self.io.hold(request)
        entry, ack = self._journal.entry, min(request.ack, self.io.output.end)
        if (request.viewer, ack) != (entry.reader, entry.acknowledged):
            self._journal.write(reader=request.viewer, acknowledged=ack)
        return held

    def release(self, viewer: str) -> None:
        self.io.release(viewer)

    def request_tick(self) -> None:
        """Any thread may call this."""
        self._worker.ticking.add(self.uid)

    def tick(self, *, broker_reachable: bool) -> None:
        """Called at the worker's next heartbeat after `request_tick`, and after output."""
        if broker_reachable:
            self.io.count_against_lease(HEARTBEAT_SECONDS)
        if self.spec.backpressure:
            self.request_tick()

    def save_extra(self, **values: object) -> None:
        """The journal is written only if that changes something. A value that is empty is the same as none."""
        if any((self.extra.get(name) or None) != (value or None) for name, value in values.items()):
            self._journal.write(extra={**self.extra, **values})

    async def hand_over(self) -> None:
        """Stop working on the run, and leave its journal as the next worker needs it."""
        self.io.output.close()
        await self._tasks.cancel()
        input = self.io.input.state if self.io.input else self._journal.entry.input
        self._journal.write(state=self.reporter.state, input=input)

    def delete_journal(self) -> None:
        """The run is closed, and the broker has stored its end."""
        self._journal.delete()
        self._processes.delete_exit_files()

    # Applying the table.

    def handle(self, event: Event) -> None:
        """An event that an effect causes at once is applied after the other effects of the same transition."""
        self._events.append(event)
        if len(self._events) > 1:
            return
        while self._events:
            life, effects = lifecycle.advance(self.life, self._events[0], self.spec)
            if effects or life != self.life:
                self._journal.write(life=life)
                self.reporter.change(stopping=life.stopping)
            for effect in effects:
                try:
                    self._carry_out(effect)
                except Exception as error:
                    self._fail(error)
            self._events.popleft()

    def _carry_out(self, effect: Effect) -> None:
        match effect:
            case Effect.SPAWN:
                if self.life.between_tries:
                    self.reporter.report(progress=None, result=None, **self._try_fields())
                command = self._journal.entry.launch.command(self.uid, partial(self.reporter.warn, always=True))
                spawn = partial(self.spawn, command)
                self.handle(lifecycle.Spawned(self._processes.start(spawn, self.flags)))
            case Effect.WATCH:
                self._watch()
            case Effect.END_TREE:
                self._start_step(self._end_tree)
            case Effect.LINGER:
                self._start_step(self._linger)
            case Effect.DRAIN:
                self._start_step(self._drain)
            case Effect.REFUSE_STOP:
                self._refuse_stop()
            case Effect.SPAWN_ON_STOP:
                self._spawn_on_stop()
            case Effect.WATCH_ON_STOP:
                self._start_step(self._watch_on_stop)
            case Effect.CLEAN_UP:
                self._start_step(self._clean_up)
            case Effect.BACK_OFF:
                self._back_off()
            case Effect.KILL_TREE:
                self._start_step(self._kill_tree)
            case Effect.FLUSH:
                self.io.flush()
            case Effect.REPORT_END:
                ended_at = self.reporter.state.ended_at or time.time()
                fields = {"ended_at": ended_at, "takes_input": False, **self.substate.at_end(), **self._try_fields()}
                self.reporter.report(**outcome(self.life), **fields)
            case Effect.CLOSE:
                self.ended.set_result(None)
                self._worker.tasks.start(self._close())

    def _start_step(self, work: Callable[[], Awaitable[Event | None]]) -> None:
        """Carry out an effect that takes time. A run has one at a time, so this cancels the one in progress."""
        if self._step:
            self._step.cancel()
        self._step = self._tasks.start(self._handle_result(work))

    async def _handle_result(self, work: Callable[[], Awaitable[Event | None]]) -> None:
        try:
            event = await work()
        except Exception as error:
            self._fail(error)
        else:
            if event:
                self.handle(event)

    def _fail(self, error: Exception) -> None:
        if not (self.life.state is State.STARTING and isinstance(error, OSError | UnicodeError)):
            log.error("run %s met an error while %s", self.spec.id, self.life.state, exc_info=error)
        self.handle(failure(error, self.life.state, self.reporter.state.argv[0]))

    # The effects.

    def _watch(self) -> None:
        entry = self._journal.entry
        self._resume_log()
        if self.child.sink:
            self._open_input(self.child.sink)
        if self.spec.backpressure and self.life.cause is None:
            self.io.start_backpressure(entry.reader, entry.acknowledged)
        if process := self.life.process:
            if self.spec.timeout is not None:
                self._timeout = self._tasks.start(self._time_out(self.spec.timeout, process.started_at))
            takes_input = self.io.input is not None and not entry.input.closed
            fields = self._try_fields() | self.substate.at_start()
            self.reporter.report(status="running", **fields, takes_input=takes_input)
        # After the report, since whoever has started the run is waiting for that.
        self.io.output.attach(list(self.child.sources.values()))
        if self.life.exit is None:
            self._exit_watch = self._tasks.start(self._handle_result(self._wait_for_exit))

    def _resume_log(self) -> None:
        """Once in each worker, however many tries the run has there."""
        if not self._log_resumed:
            self._log_resumed = True
            self.io.recover(self._journal.entry.try_offset)

    async def _wait_for_exit(self) -> Event:
        return lifecycle.Exited(await self.child.process.wait())

    async def _time_out(self, timeout: float, started_at: float) -> None:
        await asyncio.sleep(started_at + timeout - time.time())
        self.stop(Cause("timeout", f"it ran past its timeout of {timeout:g} s"))

    async def _end_tree(self) -> Event:
        # A task's stop reaches what has made itself a daemon. A terminal's, or a task's own end, leaves that running.
        daemons = self.spec.ends_daemons or (self.life.state is State.STOPPING and self.spec.kind == "task")
        unsent = self.life.sequence
        pids = await self._signal_until_gone(daemons=daemons)
        if self.life.exit is None and self.child.process.pid in pids:
            return lifecycle.StopDenied()
        if pids:
            self.reporter.warn(_left_running(pids), always=True)
        elif self.spec.ends_daemons and self.life.sequence != unsent and self.life.succeeded:
            self.reporter.warn("what it left running was ended: keep a server in the foreground", always=True)
        if self._exit_watch and not self._exit_watch.done():
            await asyncio.wait([self._exit_watch])
        return Completed(Effect.END_TREE)

    async def _signal_until_gone(self, *, daemons: bool) -> list[int]:
        """Gives the pids that we may not signal."""
        assert self._processes.tree is not None
        survivors = await self._processes.tree.end(
            self.life.sequence,
            self.spec.grace,
            daemons=daemons,
            on_signal=lambda rest: self.handle(lifecycle.Signalled(rest)),
        )
        return [process.pid for process in survivors]

    async def _clean_up(self) -> Event:
        if pids := await self._signal_until_gone(daemons=True):
            self.reporter.warn(warning := f"it is not tried again: {_left_running(pids)}", always=True)
            self.handle(lifecycle.RetriesCancelled(Cause("stop", warning)))
        return lifecycle.CleanedUp(time.time())

    def _back_off(self) -> None:
        if self._timeout:
            self._timeout.cancel()
        self.io.close_try()
        self._processes.close_try()
        self.close_try()
        # Both must be in place before the journal says `starting`.
        self.flags[Flag.NOT_STARTED] = True
        self._journal.write(try_offset=self.io.output.end)
        fields = {"retry_at": self.life.tries.due_at, "last_failure": outcome(self.life)["message"]}
        self.reporter.report(pid=None, **fields, **self.substate.at_end())
        self._tasks.start(self._handle_result(self._wait_for_next_try))

    async def _wait_for_next_try(self) -> Event:
        # A clock that has been set back must not lengthen the delay.
        await asyncio.sleep(min(self.life.tries.due_at - time.time(), self.life.tries.delay))
        return Completed(Effect.BACK_OFF)

    async def _linger(self) -> Event:
        if not (self.spec.ends_daemons or await self.child.process.has_leftovers()):
            return Completed(Effect.END_TREE)
        await self.io.output.linger()
        return Completed(Effect.LINGER)

    async def _drain(self) -> Event:
        self.io.output.drain()
        await self.finish_output()
        return Completed(Effect.DRAIN)

    def _refuse_stop(self) -> None:
        pid = self.child.process.pid
        cause = f"no permission to stop run {self.spec.id}: pid {pid} belongs to another user"
        error = TermbusError("FORBIDDEN", f"{cause}. Type Ctrl+C in it, or use `sudo kill {pid}`")
        self.reporter.warn(error.message, always=True)
        while self._stop_refusals:
            self._stop_refusals.pop().set_result(error)

    def _spawn_on_stop(self) -> None:
        assert self.spec.on_stop is not None
        try:
            command = self._journal.entry.launch.with_command(self.spec.on_stop).command(self.uid)
            process = self._processes.start_on_stop(command)
        except OSError as error:
            self.reporter.warn(f"on_stop could not start: {error.strerror}", always=True)
            self.handle(Completed(Effect.WATCH_ON_STOP))
        else:
            self.handle(lifecycle.Spawned(process))

    async def _watch_on_stop(self) -> Event:
        child, process = self._processes.on_stop, self.life.on_stop_process
        assert child is not None
        self.io.output.attach(list(child.sources.values()))
        if process:
            exit = await wait_and_clean_up(child.process, process.started_at + ON_STOP_SECONDS - time.time())
            warning = on_stop_warning(exit)
        else:
            warning = "on_stop may not have run: its worker died while starting it"
        await self._drain()
        if warning:
            self.reporter.warn(warning, always=True)
        return Completed(Effect.WATCH_ON_STOP)

    async def _kill_tree(self) -> None:
        await self._processes.kill(daemons=self.spec.kind == "task")
        if self._exit_watch:
            await asyncio.wait([self._exit_watch], timeout=self.spec.grace)

    async def _close(self) -> None:
        try:
            if self._step and not self._step.done():
                await asyncio.wait([self._step])
            await self._tasks.cancel()
            self.io.abandon_input()
            with self.resources:
                self._processes.resources.close()
            await self.maintenance.finish()
        finally:
            self.on_closed()

    # Its parts, and their callbacks.

    def _on_output(self, chunk: Chunk) -> None:
        self.maintenance.wake()
        self.request_tick()

    def _open_input(self, sink: Sink) -> None:
        input = self.io.open_input(sink, self._journal.entry.input)
        input.on_change = lambda state: self._journal.write(input=state)
        input.on_eof = self._on_stdin_closed
        input.create_spool = partial(self._processes.open_input_spool, sink)
        input.recover(self._processes.inherited_input)

    def _try_fields(self) -> dict[str, Any]:
        life, state = self.life, self.reporter.state
        fields: dict[str, Any] = {"attempt": life.tries.attempt, "retry_at": None}
        if life.process:
            pid = self.child.process.command_pid or None
            fields |= {"pid": pid, "started_at": state.started_at or life.process.started_at}
        return fields

    def _make_recorder(self, worker: WorkerContext, journal: Journal) -> Recorder | None:
        if not self.spec.recording:
            return None
        log, share = self.files.log, worker.config.limits.recording_bytes // 4
        recorder = Recorder(log, self.summary, share, journal.entry.recorded)
        recorder.on_progress = lambda at: journal.write(recorded=at)
        recorder.on_error = lambda error: worker.problem(
            f"recordings cannot be written in {log.folder.parent}: {error.strerror}"
        )
        return recorder

    def _send_report(self, state: ProcessState) -> None:
        self._journal.write(state=state)
        self._worker.report(self.uid, state, self._journal.entry.backup)

    def _on_stdin_closed(self) -> None:
        self._processes.release_stdin()
        self.substate.answer()
        self.reporter.change(takes_input=False)


def _left_running(pids: list[int]) -> str:
    return "no permission to end what it left running: " + ", ".join(f"pid {pid}" for pid in pids)

"""Making the runs match what the stacks want.

Every change leads to `reconcile`, which looks at the present state and not at what has happened. So it does no harm to
call it again, and a new broker goes on from the catalog. A run and the Life that names it are stored in one commit,
before the run is sent to a worker.
"""

import asyncio
import math
import time
from collections.abc import Callable, Coroutine, Hashable
from contextlib import suppress
from typing import Any

from msgspec import structs

from termbus_broker.catalog.runs import RunEntry
from termbus_broker.catalog.specs import TaskCall
from termbus_broker.catalog.stacks import StackTable
from termbus_broker.scheduling.admission import Admission
from termbus_broker.scheduling.dispatcher import PROCESS_HOLD, Dispatcher
from termbus_broker.scheduling.registry import Registry
from termbus_broker.scheduling.stacks import transitions
from termbus_broker.scheduling.stacks.stack import Stack
from termbus_broker.transport.worker_pool import WorkerPool
from termbus_contracts import events, wire
from termbus_contracts.errors import TermbusError, printable
from termbus_contracts.operations.catalog import Stop
from termbus_contracts.operations.stacks import StackStatus
from termbus_contracts.runs import Run
from termbus_contracts.stack_plans import AwaitReady, Probe
from termbus_runtime.background import BackgroundTasks

# How soon a request is sent again to a worker that was out of reach.
RETRY_SECONDS = 0.1
# A stack that has been taken down is kept for its status and its logs.
_MAX_TAKEN_DOWN = 200
# A name leads to the run that was a process's latest a moment ago, and in a crash loop that may have been replaced.
_JUST_ENDED_SECONDS = 2.0


class StackController:
    def __init__(
        self,
        table: StackTable,
        registry: Registry,
        dispatcher: Dispatcher,
        admission: Admission,
        pool: WorkerPool,
        tasks: BackgroundTasks,
        publish: Callable[[str, bytes], None],
    ) -> None:
        self.all = {stored.root: Stack(*structs.astuple(stored)) for stored in table.all()}
        self._table = table
        self._registry = registry
        self._dispatcher = dispatcher
        self._admission = admission
        self._pool = pool
        self._tasks = tasks
        self._publish = publish
        self._loop = asyncio.get_running_loop()
        self._published: dict[str, StackStatus] = {}
        self._timers: dict[str, tuple[float, asyncio.Handle]] = {}
        """By root, when its next `reconcile` is due. uvloop's handle does not tell, if that is at once."""
        self._steady: set[str] = set()
        """The roots whose last `reconcile` went through, and left nothing that time alone can change."""
        self._in_progress: set[Hashable] = set()
        self._changed = asyncio.Event()
        self._held = {entry.uid for entry in registry.live.values() if dispatcher.queue.holds(entry.seq)}
        """The uids of the queued runs that wait for processes."""

    def add(self, stack: Stack) -> None:
        self.all.pop(stack.root, None)
        self.all[stack.root] = stack
        over = [it.root for it in self.all.values() if it.taken_down and it is not stack and not it.status().up]
        for root in over[:-_MAX_TAKEN_DOWN]:
            del self.all[root]
            self._published.pop(root, None)
            self._steady.discard(root)
            self._table.delete(root)

    def check_open(self) -> None:
        if self._admission.closed:
            raise TermbusError("UNAVAILABLE", "termbus is shutting down")

    def of(self, run: Run) -> Stack | None:
        return next((stack for stack in self.all.values() if printable(stack.root) == run.stack), None)

    def key_of(self, run: Run) -> str | None:
        """The process or the task that the run is one start of, if its stack still has that."""
        plans = stack.plans.values() if (stack := self.of(run)) else ()
        wanted = run.process, bool(run.task)
        return next((it.key for it in plans if (printable(it.name), it.kind != "process") == wanted), None)

    def hold(self, entry: RunEntry) -> None:
        """If this queued run has processes in its `blocked_by`, release it once they are ready."""
        if self._dispatcher.queue.holds(entry.seq):
            self._held.add(entry.uid)
            self.on_status(entry.run)

    def disarm(self, run: Run) -> None:
        """Someone is stopping this run. If it is a process's, that must not start again."""
        if (stack := self.of(run)) and (key := self.key_of(run)):
            just_ended = time.time() - (run.ended_at or 0) < _JUST_ENDED_SECONDS
            if stack.lives[key].run == run.id or just_ended:
                stack.stop([key])
                self.save(stack)

    def on_status(self, run: Run) -> None:
        if run.stack and (stack := self.of(run)):
            self._reconcile_in(stack, 0)

    def tick(self) -> None:
        """Times are by the wall clock, which the loop's timers do not follow through a sleep."""
        for stack in list(self.all.values()):
            if stack.root not in self._steady and any(life.state != "stopped" for life in stack.lives.values()):
                self.reconcile(stack)

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            await self._changed.wait()

    def save(self, stack: Stack) -> None:
        """Have the next commit store it, and act on it soon after."""
        self._table.save(stack)
        self._reconcile_in(stack, 0)

    def reconcile(self, stack: Stack) -> None:
        now = time.time()
        self._steady.discard(stack.root)
        for key, life in stack.lives.items():
            # A run that got ready and exited at once counts as ready, so its probe is heard first.
            if life.state in transitions.LIVE_STATES and ("probe", life.uid) not in self._in_progress:
                entry = self._registry.by_uid(life.uid or "")
                stack.lives[key] = transitions.on_run(life, stack.plans.get(key), entry.run if entry else None, now)
        stack.drop_removed()
        for key, plan in stack.plans.items():
            stack.lives[key] = transitions.on_time(stack.lives[key], plan, now)
        for key in stack.lives:
            self._act(stack, key, now)
        self._release_held(stack)
        self._table.save(stack)
        self._dispatcher.advance()
        if due := [at for life in stack.lives.values() for at in (life.due_at, life.watch.restart_at) if at]:
            self._reconcile_in(stack, min(due) - now)
        if (status := stack.status()) != self._published.get(stack.root):
            self._published[stack.root] = status
            self._publish(events.STACKS, wire.pack(status))
        if not due and all(life.state == "ready" or life.state in transitions.AT_REST for life in stack.lives.values()):
            self._steady.add(stack.root)
        self._changed.set()
        self._changed = asyncio.Event()

    def _act(self, stack: Stack, key: str, now: float) -> None:
        life = stack.lives[key]
        if stack.may_start(key):
            self._start(stack, key, now)
        elif not (entry := self._registry.live.get(life.uid or "")):
            return
        elif stack.may_stop(key) and not entry.instance:
            self._dispatcher.end(entry, "stopped", "stop", "stopped on request")
        elif stack.may_stop(key):
            self._begin(("stop", entry.uid), stack, lambda: self._stop(entry))
        elif life.state == "starting" and entry.run.started_at and (probe := stack.plans[key].ready):
            self._begin(("probe", entry.uid), stack, lambda: self._probe(stack, key, entry, probe))

    def _start(self, stack: Stack, key: str, now: float) -> None:
        plan, life = stack.plans[key], stack.lives[key]
        try:
            self._admission.check(plan.spec)
        except TermbusError as error:
            # A worker that is being replaced is no fault of the process's.
            if error.code != "UNAVAILABLE":
                stack.lives[key] = transitions.on_refused(life, plan, error.message, now)
            self._reconcile_in(stack, RETRY_SECONDS)
            return
        task = None if plan.kind == "process" else TaskCall(plan.name, {"name": plan.name, "cwd": stack.root})
        names = {"stack": printable(stack.root), "process": printable(plan.name)}
        entry = self._admission.accept(plan.spec, None, task, needs_free_ports=plan.needs_free_ports, **names)
        stack.lives[key] = transitions.on_submitted(life, plan, entry.run.id, entry.uid, now)
        self._admission.announce(entry)
        if life.uid:
            self._registry.note_restart(life.uid, entry.run.id)

    def _release_held(self, stack: Stack) -> None:
        self._held.intersection_update(self._registry.live)
        for entry in [self._registry.live[uid] for uid in self._held]:
            holds = self._dispatcher.queue.holds(entry.seq) if entry.run.stack == printable(stack.root) else []
            for hold in list(holds):
                key = hold.removeprefix(PROCESS_HOLD)
                if key not in stack.plans:
                    self._dispatcher.end(entry, "skipped", "dependency", f"it needs {key}, which has left its file")
                elif stack.is_satisfied(key):
                    self._dispatcher.lift(entry, hold)
                elif obstacle := stack.obstacle(key):
                    why = printable(f"it needs {stack.describe_obstacle(obstacle)}")
                    self._dispatcher.end(entry, "skipped", "dependency", why)

    def _begin(self, name: Hashable, stack: Stack, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Start work with a worker, unless it is in progress. If it fails, the next `reconcile` starts it again."""

        async def run() -> None:
            pause = RETRY_SECONDS
            with suppress(TermbusError):
                await work()
                pause = 0
            await asyncio.sleep(pause)
            self._in_progress.remove(name)
            self._try_to_reconcile(stack)

        if name not in self._in_progress:
            self._in_progress.add(name)
            self._tasks.start(run())

    async def _stop(self, entry: RunEntry) -> None:
        await self._pool.ask(entry.run.worker or "", Stop(entry.run.id), entry.uid)
        await self._registry.until(entry, lambda: entry.run.ended, RETRY_SECONDS)

    async def _probe(self, stack: Stack, key: str, entry: RunEntry, probe: Probe) -> None:
        answer = await self._pool.ask(entry.run.worker or "", AwaitReady(entry.run.id, probe), entry.uid)
        if (life := stack.lives.get(key)) is None or life.uid != entry.uid or key not in stack.plans:
            return
        if answer.ready:
            stack.lives[key] = transitions.on_ready(life, time.time())
        elif answer.message:
            stack.lives[key] = transitions.on_not_ready(life, stack.plans[key], answer.message)
        else:
            await self._registry.until(entry, lambda: entry.run.ended, RETRY_SECONDS)

    def _try_to_reconcile(self, stack: Stack) -> None:
        """A catalog that cannot be written has told `status` so, and the next tick tries again."""
        with suppress(TermbusError):
            self.reconcile(stack)

    def _reconcile_in(self, stack: Stack, seconds: float) -> None:
        def reconcile() -> None:
            del self._timers[stack.root]
            self._try_to_reconcile(self.all.get(stack.root, stack))

        when = self._loop.time() + max(seconds, 0)
        earlier, timer = self._timers.get(stack.root, (math.inf, None))
        if when < earlier:
            if timer:
                timer.cancel()
            self._timers[stack.root] = when, self._loop.call_at(when, reconcile)

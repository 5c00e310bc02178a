"""Bringing a stack up from its files, and putting it away when termbus stops."""

import asyncio
from collections.abc import Collection

from msgspec import structs

from termbus_broker.catalog.specs import Env, SpecTable
from termbus_broker.catalog.workspaces import WorkspaceTable
from termbus_broker.scheduling.stacks.controller import RETRY_SECONDS, StackController
from termbus_broker.scheduling.stacks.stack import Stack
from termbus_broker.scheduling.stacks.watching import Watches
from termbus_broker.transport.worker_pool import WorkerPool
from termbus_contracts import wire
from termbus_contracts.errors import TermbusError, printable
from termbus_contracts.operations.stacks import StackUp
from termbus_contracts.stack_plans import TASK_PREFIX, PlanStack, StackPlan
from termbus_contracts.traits import heeding_terminal_signals, with_traits
from termbus_contracts.workers import TaskFolder

_SECRETS_REMEDY = "run `termbus stack up`, or put them in an `env_file`"


class StackPlanner:
    """In each `StackUp` here, `cwd` is the stack's root."""

    def __init__(
        self,
        controller: StackController,
        watches: Watches,
        pool: WorkerPool,
        workspaces: WorkspaceTable,
        specs: SpecTable,
    ) -> None:
        self._controller = controller
        self._watches = watches
        self._pool = pool
        self._workspaces = workspaces
        self._specs = specs
        # One for all stacks, so that two which come up at once are not given the same free port.
        self._lock = asyncio.Lock()

    async def up(self, request: StackUp, request_key: str | None) -> Stack:
        """Apply the files to the stack, and start the processes that the request names. An error changes nothing."""
        async with self._lock:
            stack = self._stack(request)
            if request_key and stack.is_repeat(request_key):
                return stack
            erased = stack.settings.erased if request.reuse_last else []
            request = _with_last_settings(stack, request) if request.reuse_last else request
            plan = await self._plan(stack, request)
            planned = Stack(stack.root, plans={it.key: it for it in plan.processes})
            keys = planned.processes(request.names)
            persist = request.persist or stack.settings.persist
            warnings = [*plan.warnings, *(await self._unstored_secrets(stack, request) if persist else ())]
            if lost := _lacking(plan, erased):
                warnings.append(f"its secrets were erased when it went down, so it has no {lost}: {_SECRETS_REMEDY}")
            watched_until = await self._prepare_watch(stack, plan)
            stack.change_plans(plan.processes)
            stack.settings = structs.replace(
                stack.settings,
                request=_stored(request),
                last_request={},
                erased=erased,
                persist=persist,
                resume=[],
                watched_until=watched_until,
                warnings=list(map(printable, warnings)),
            )
            if request_key:
                stack.remember(request_key)
            self._start(stack, keys, request_key)
            return stack

    async def ensure(self, request: StackUp, keys: Collection[str]) -> Stack:
        """Start what a task needs. Unlike `up`, this leaves the rest of a stack that is up as it is."""
        async with self._lock:
            stack = self._stack(request)
            if not stack.is_up or not all(key in stack.plans for key in keys):
                plan = await self._plan(stack, request, [key for key in keys if key.startswith(TASK_PREFIX)])
                watched_until = await self._prepare_watch(stack, plan)
                (stack.add_plans if stack.is_up else stack.change_plans)(plan.processes)
                stored = stack.settings.request or _stored(request)
                keys = [*keys, *(key for key in stack.settings.resume if key in stack.plans)]
                erased = [] if stack.taken_down else stack.settings.erased
                stack.settings = structs.replace(
                    stack.settings, request=stored, erased=erased, resume=[], watched_until=watched_until
                )
            self._start(stack, stack.processes(keys), None)
            return stack

    async def preview(self, request: StackUp) -> Stack:
        """A stack that is not up, as its files define it now, with the latest run of each process."""
        known = self._stack(request)
        stack = Stack(known.root, known.settings, dict(known.plans), dict(known.lives))
        plans = (await self._plan(stack, request)).processes
        stack.change_plans([structs.replace(it, port=None) if it.auto_port else it for it in plans])
        return stack

    def down(self, stack: Stack, keys: Collection[str]) -> None:
        stack.stop(keys)
        stack.settings = structs.replace(stack.settings, resume=[it for it in stack.settings.resume if it not in keys])
        if not stack.wanted() and not stack.settings.resume:
            self._take_down(stack)
        self._watches.update(stack)
        self._controller.reconcile(stack)

    def put_away(self) -> None:
        """Termbus is stopping, or the machine has. A stack that persists keeps what bringing it back takes."""
        for stack in [stack for stack in self._controller.all.values() if not stack.taken_down]:
            settings = stack.settings
            wanted = [key for key in stack.wanted() if not key.startswith(TASK_PREFIX)]
            self._take_down(stack)
            if settings.persist and (resume := settings.resume or wanted):
                request = stack.settings.last_request
                stack.settings = structs.replace(stack.settings, request=request, persist=True, resume=resume)
            self._watches.update(stack)
            self._controller.save(stack)

    async def resume(self, stack: Stack) -> None:
        """Bring back a stack that `put_away` has kept. If its files are at fault, the next start tries again."""
        while stack.settings.resume:
            request = wire.convert(stack.settings.request, StackUp)
            try:
                known = [it.key for it in (await self._plan(stack, request)).processes]
                request.names = [key for key in stack.settings.resume if key in known]
                await self.up(request, None)
            except TermbusError as error:
                if error.code != "UNAVAILABLE":
                    warning = printable(f"it could not be brought back: {error.message}")
                    stack.settings = structs.replace(stack.settings, warnings=[warning])
                    self._controller.reconcile(stack)
                    return
                await asyncio.sleep(RETRY_SECONDS)

    def _stack(self, request: StackUp) -> Stack:
        assert request.cwd is not None
        return self._controller.all.get(request.cwd) or Stack(request.cwd)

    def _take_down(self, stack: Stack) -> None:
        if request := stack.settings.request:
            env = request.get("env", {})
            last_request = request | {"env": self._without_secrets(env)}
            erased = sorted({*stack.settings.erased, *self._specs.secrets_in(env)})
            stack.settings = structs.replace(stack.settings, last_request=last_request, erased=erased)
        stack.take_down()

    def _start(self, stack: Stack, keys: Collection[str], request_key: str | None) -> None:
        self._controller.add(stack)
        stack.start(keys, request_key)
        self._watches.update(stack)
        self._controller.reconcile(stack)

    async def _prepare_watch(self, stack: Stack, plan: StackPlan) -> float | None:
        try:
            watched_until = await self._watches.prepare(stack, plan.processes)
            self._controller.check_open()
        except TermbusError:
            self._watches.update(stack)
            raise
        return watched_until

    async def _plan(self, stack: Stack, request: StackUp, background: Collection[str] = ()) -> StackPlan:
        others = (it for it in self._controller.all.values() if it.root != stack.root and not it.taken_down)
        kept, wanted = {} if stack.taken_down else stack.plans, stack.wanted()
        plan = await self._pool.ask_any(
            PlanStack(
                TaskFolder(self._workspaces.root_of(request.workspace), stack.root),
                request.env,
                request.clear_env,
                request.auto_ports,
                ports={it.name: it.port for it in kept.values() if it.auto_port and it.port},
                taken_ports=[it.port for other in others for it in other.plans.values() if it.port],
                background=list(background),
            )
        )
        # A stack outlives its caller, which may have been under `&`.
        traits = heeding_terminal_signals(request)
        for process in plan.processes:
            spec = with_traits(process.spec, traits).sized(request.cols, request.rows)
            # A process that is up keeps the origin of whoever started it.
            origin = kept[process.key].spec.origin if process.key in kept and process.key in wanted else request.origin
            process.spec = structs.replace(spec, id=None, workspace=request.workspace, caller=None, origin=origin)
        return plan

    async def _unstored_secrets(self, stack: Stack, request: StackUp) -> list[str]:
        """A warning about the caller's secrets that the files do not have too."""
        if not (secrets := self._specs.secrets_in(request.env)):
            return []
        without = await self._plan(stack, structs.replace(request, env=self._without_secrets(request.env)))
        lost = _lacking(without, secrets)
        return [f"secrets are not stored, so it comes back without {lost}: put them in an `env_file`"] if lost else []

    def _without_secrets(self, env: Env) -> Env:
        secrets = self._specs.secrets_in(env)
        return {name: value for name, value in env.items() if name not in secrets}


def _lacking(plan: StackPlan, variables: Collection[str]) -> str:
    return ", ".join(name for name in variables if not any(it.spec.env.get(name) for it in plan.processes))


def _with_last_settings(stack: Stack, request: StackUp) -> StackUp:
    """What is to start, and who asks, is the request's. How it starts is as the stack's last `up` said."""
    if not (last := stack.settings.request or stack.settings.last_request):
        return request
    # The workspace of a stack that is down may have been removed since.
    workspace = request.workspace or stack.settings.request.get("workspace")
    own = {"names": request.names, "persist": request.persist, "origin": request.origin, "workspace": workspace}
    return structs.replace(wire.convert(last, StackUp), **own)


def _stored(request: StackUp) -> dict[str, object]:
    fields: dict[str, object] = wire.plain(structs.replace(request, names=[], caller=None))
    return fields

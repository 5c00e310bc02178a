"""Starting a saved task. A taskworker plans its steps, and each becomes a run, the last of which is the task's own."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from msgspec import structs

from termbus_broker.catalog.runs import RunEntry
from termbus_broker.catalog.specs import Env, TaskCall
from termbus_broker.handlers.stopping import stop_all
from termbus_broker.scheduling.dispatcher import PROCESS_HOLD
from termbus_broker.state import BrokerState
from termbus_contracts import wire
from termbus_contracts.errors import TermbusError, printable
from termbus_contracts.operations.stacks import StackUp
from termbus_contracts.operations.tasks import AboutFolder, RunTask
from termbus_contracts.runs import Run, RunSpec, describes_terminal
from termbus_contracts.stack_plans import PORT_VARIABLE
from termbus_contracts.traits import with_traits
from termbus_contracts.workers import PlanTask, Step, Steps, TaskFolder

# These are about the client that is waiting for the task, and nobody is waiting for a rerun.
_NOT_STORED = (
    "env",
    "attached",
    "stdin",
    "backpressure",
    "step_backpressure",
    "tty_socket",
    "tty_stdin",
    "caller",
    "search_up",
    "origin",
    "reuse",
)


def task_folder(broker: BrokerState, request: AboutFolder[Any]) -> TaskFolder:
    return TaskFolder(broker.workspaces.root_of(workspace_of(broker, request)), request.cwd)


async def plan_steps(broker: BrokerState, request: RunTask) -> Steps:
    """The task's steps, in order. The processes that they need are started too, since that settles their ports."""
    planned = await _plan(broker, request)
    if ports := await _start_processes(broker, request, planned):
        # An env file may refer to them.
        planned = await _plan(broker, structs.replace(request, env=request.env | ports))
        for step in planned.steps:
            step.spec.env = step.spec.env | ports
    return planned


async def _plan(broker: BrokerState, request: RunTask) -> Steps:
    planned = await broker.pool.ask_any(
        PlanTask(
            task_folder(broker, request),
            request.name,
            request.env,
            request.clear_env,
            args=request.args,
            inputs=request.inputs,
            pty=request.pty,
            search_up=request.search_up,
            attached=request.attached,
        )
    )
    for step in planned.steps:
        step.spec = _with_request(step.spec, request, own=step is planned.steps[-1])
        step.spec.workspace = workspace_of(broker, request)
    return planned


def live_copy(broker: BrokerState, request: RunTask, planned: Steps) -> Run | None:
    """A live run of this task with the same arguments and inputs. Passwords are not stored, so they do not count."""
    registry, own = broker.registry, planned.steps[-1]
    wanted = _call(request, planned, own).request
    for entry in registry.table.live_of_task(own.task_id or ""):
        stored = registry.specs.find(entry.seq)
        if stored and stored.task and all(stored.task.request.get(it) == wanted.get(it) for it in ("args", "inputs")):
            return registry.get(entry.run.id).run
    return None


async def submit_steps(
    broker: BrokerState, request: RunTask, planned: Steps, key: str | None, warnings: Sequence[str] = ()
) -> Run:
    """All of the runs are stored in one commit, so a broker that dies here leaves the whole task or none of it."""
    admission, table = broker.admission, broker.registry.table
    *steps, own = planned.steps
    for step in planned.steps:
        admission.check(step.spec, along_with=len(steps))
    if len(given := [step.spec.id for step in planned.steps if step.spec.id]) > len(set(given)):
        raise TermbusError("CONFLICT", f"two of the tasks that {request.name} needs have the same `id`")
    for step in planned.steps:
        step.spec.id = step.spec.id or table.new_id()
    ids = {step.name: str(step.spec.id) for step in planned.steps}
    for step in planned.steps:
        step.spec.after = [*step.spec.after, *(ids[name] for name in step.needs)]

    def accept(step: Step, key: str | None, **fields: Any) -> RunEntry:
        if step.processes:
            fields |= {"stack": printable(planned.folder), "blocked_by": [PROCESS_HOLD + it for it in step.processes]}
        entry = admission.accept(step.spec, key, _call(request, planned, step), task_id=step.task_id, **fields)
        broker.stacks.hold(entry)
        return entry

    entries = [accept(step, None, parent=own.spec.id) for step in steps]
    for step_entry in entries:
        admission.announce(step_entry)
    entry = accept(own, key, warnings=list(warnings))
    table.add_steps(entry, entries)
    try:
        return await admission.confirm(entry, own.spec, key)
    except TermbusError:
        with suppress(TermbusError):
            await stop_all(broker, entries, f"its task {request.name} was refused")
        raise


async def _start_processes(broker: BrokerState, request: RunTask, planned: Steps) -> Env:
    """Those that the steps need, which then stay up. Returns the variables for the stack's ports."""
    if not (keys := [key for step in planned.steps for key in step.processes]):
        return {}
    # The caller's terminal is not that of a process.
    env = {name: value for name, value in request.env.items() if request.pty or not describes_terminal(name)}
    up = StackUp(
        cwd=planned.folder,
        workspace=workspace_of(broker, request),
        env=env,
        clear_env=request.clear_env,
        cols=request.cols,
        rows=request.rows,
        origin=request.origin,
    )
    stack = await broker.stack_planner.ensure(with_traits(up, request), keys)
    return {name: value for name, value in stack.plans[keys[0]].spec.env.items() if name.startswith(PORT_VARIABLE)}


def workspace_of(broker: BrokerState, request: AboutFolder[Any]) -> str | None:
    default = None if request.cwd else broker.workspaces.default
    return request.workspace or (default.id if default else None)


def _with_request(spec: RunSpec, request: RunTask, *, own: bool) -> RunSpec:
    spec = with_traits(spec, request).sized(request.cols, request.rows)
    spec.origin = request.origin
    if spec.detached:
        return spec
    if spec.on_pty and not request.pty:
        # The caller expected pipes, and so has sent the variables that describe its own terminal.
        spec.env = {
            name: it for name, it in spec.env.items() if not (describes_terminal(name) and it == request.env.get(name))
        }
    if not spec.on_pty:
        spec.tty_socket = request.tty_socket
        # `fail_on` watches stderr alone.
        if request.stderr == "stdout" and not spec.fail_on:
            spec.stderr = request.stderr
    if spec.retries:
        return spec
    if not spec.on_pty and (request.tty_stdin or (own and request.stdin == "pipe")):
        spec.stdin, spec.tty_stdin = "pipe", request.tty_stdin
    spec.backpressure |= request.backpressure if own else request.step_backpressure
    return spec


def _call(request: RunTask, planned: Steps, step: Step) -> TaskCall:
    """How to ask for this step as a task in its own right."""
    again = structs.replace(
        request,
        name=step.name,
        cwd=planned.folder or request.cwd,
        workspace=step.spec.workspace,
        args=request.args if step is planned.steps[-1] else [],
        inputs={name: value for name, value in request.inputs.items() if name not in planned.secret_inputs},
    )
    asked, given = request.env.items(), step.spec.env.items()
    return TaskCall(
        step.name,
        {name: value for name, value in wire.plain(again).items() if name not in _NOT_STORED},
        added=[name for name, _ in given - asked],
        replaced=dict(asked - given),
    )

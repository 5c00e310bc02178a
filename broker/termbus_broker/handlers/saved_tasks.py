"""Requests about saved tasks. A taskworker reads the files, and the broker turns their steps into runs."""

from typing import Any

from msgspec import structs

from termbus_broker.handlers.call import HANDLERS, Call
from termbus_broker.scheduling.dispatcher import worker_kind
from termbus_broker.state import BrokerState
from termbus_contracts.errors import TermbusError
from termbus_contracts.fields import Done
from termbus_contracts.launch import LaunchSpec
from termbus_contracts.operations.tasks import (
    AboutFolder,
    DeleteTask,
    DryRun,
    DryRunResult,
    GetTask,
    ListTasks,
    RunTask,
    SaveTask,
    TaskDetails,
    TaskInfo,
    TaskList,
)
from termbus_contracts.runs import Run, RunSpec
from termbus_contracts.workers import (
    DryRunTask,
    PlanRun,
    PlanTask,
    ReadTask,
    ReadTasks,
    RemoveTask,
    TaskFolder,
    WriteTask,
)


def _workspace(broker: BrokerState, request: AboutFolder[Any]) -> str | None:
    default = None if request.cwd else broker.workspaces.default
    return request.workspace or (default.id if default else None)


def _task_folder(broker: BrokerState, request: AboutFolder[Any]) -> TaskFolder:
    return TaskFolder(broker.workspaces.root_of(_workspace(broker, request)), request.cwd)


@HANDLERS.register(ListTasks)
async def list_tasks(call: Call, request: ListTasks) -> TaskList:
    return await call.broker.pool.ask_any(ReadTasks(_task_folder(call.broker, request), request.search_up))


@HANDLERS.register(GetTask)
async def get_task(call: Call, request: GetTask) -> TaskDetails:
    return await call.broker.pool.ask_any(ReadTask(_task_folder(call.broker, request), request.name, request.search_up))


@HANDLERS.register(DeleteTask)
async def delete_task(call: Call, request: DeleteTask) -> Done:
    return await call.broker.pool.ask_any(RemoveTask(_task_folder(call.broker, request), request.name))


@HANDLERS.register(SaveTask)
async def save_task(call: Call, request: SaveTask) -> TaskInfo:
    return await call.broker.pool.ask_any(
        WriteTask(_task_folder(call.broker, request), request.name, request.task, request.replace)
    )


@HANDLERS.register(RunTask)
async def run_task(call: Call, request: RunTask) -> Run:
    return await call.broker.admission.once(call.key, lambda: _run_steps(call, request))


async def _run_steps(call: Call, request: RunTask) -> Run:
    broker, admission = call.broker, call.broker.admission
    planned = await broker.pool.ask_any(
        PlanTask(_task_folder(broker, request), request.name, request.env, request.clear_env)
    )
    steps, workspace = planned.steps, _workspace(broker, request)
    for step in steps:
        sized = (step.spec.cols, step.spec.rows) != (RunSpec().cols, RunSpec().rows)
        size = {} if sized else {"cols": request.cols, "rows": request.rows}
        step.spec = structs.replace(step.spec, workspace=workspace, **size)
        admission.check(step.spec, along_with=len(steps) - 1)
    if len(named := [step.spec.id for step in steps if step.spec.id]) > len(set(named)):
        raise TermbusError("CONFLICT", f"two of the tasks that {request.name} needs have the same `id`")
    ids: dict[str, str] = {}
    for step in steps:
        last = step is steps[-1]
        step.spec.after = [*step.spec.after, *(ids[name] for name in step.needs)]
        entry = admission.accept(step.spec, call.key if last else None, step.name)
        ids[step.name] = entry.run.id
        if not last:
            admission.announce(entry)
    return await admission.confirm(entry, steps[-1].spec, call.key)


@HANDLERS.register(DryRun)
async def dry_run(call: Call, request: DryRun) -> DryRunResult:
    broker = call.broker
    if request.spec and not request.name:
        return await _plan_spec(broker, request.spec, request)
    if request.spec or not request.name:
        raise TermbusError("INVALID", "dry_run takes either `name` or `spec`")
    task = PlanTask(_task_folder(broker, request), request.name, request.env, request.clear_env)
    _check_group(broker, (await broker.pool.ask_any(task)).steps[-1].spec)
    return await broker.pool.ask_any(DryRunTask(task))


async def _plan_spec(broker: BrokerState, spec: RunSpec, request: DryRun) -> DryRunResult:
    if contradiction := spec.contradiction():
        raise TermbusError("INVALID", contradiction)
    _check_group(broker, spec)
    folder = _task_folder(broker, ListTasks(workspace=spec.workspace or request.workspace, cwd=spec.cwd or request.cwd))
    worker = spec.worker or broker.pool.any(worker_kind(spec.on_pty))
    return DryRunResult(
        [await broker.pool.ask(worker, PlanRun(LaunchSpec.of(structs.replace(spec, cwd=folder.cwd)), folder.root))]
    )


def _check_group(broker: BrokerState, spec: RunSpec) -> None:
    if broker.dispatcher.queue.is_held(spec.group):
        raise TermbusError("BUSY", f"a run holds the group {spec.group}: try again when it has ended")

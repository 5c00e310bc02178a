"""Requests about saved tasks. A taskworker reads the files, and the broker turns their steps into runs."""

from typing import Any

from msgspec import structs

from termbus_broker.dispatcher import worker_kind
from termbus_broker.handlers.call import Call
from termbus_broker.parts import Parts
from termbus_contracts.errors import TermbusError
from termbus_contracts.fields import R, Request
from termbus_contracts.operations.tasks import (
    AboutFolder,
    DryRun,
    DryRunResult,
    ListTasks,
    RunTask,
    SaveTask,
    TaskInfo,
    TaskList,
)
from termbus_contracts.runs import Run, RunSpec
from termbus_contracts.workers import Place, PlanRun, PlanTask, ReadTasks, RehearseTask, WriteTask


def _workspace(parts: Parts, request: AboutFolder[Any]) -> str | None:
    default = None if request.cwd else parts.workspaces.default
    return request.workspace or (default.id if default else None)


def _place(parts: Parts, request: AboutFolder[Any]) -> Place:
    return Place(parts.workspaces.root_of(_workspace(parts, request)), request.cwd)


async def _ask(parts: Parts, request: Request[R]) -> R:
    return await parts.fleet.ask(parts.fleet.any("taskworker"), request)


async def list_tasks(call: Call, request: ListTasks) -> TaskList:
    return await _ask(call.parts, ReadTasks(_place(call.parts, request)))


async def save_task(call: Call, request: SaveTask) -> TaskInfo:
    return await _ask(call.parts, WriteTask(_place(call.parts, request), request.name, request.task, request.replace))


async def run_task(call: Call, request: RunTask) -> Run:
    return await call.parts.admission.once(call.key, lambda: _run_steps(call, request))


async def _run_steps(call: Call, request: RunTask) -> Run:
    parts, admission = call.parts, call.parts.admission
    planned = await _ask(parts, PlanTask(_place(parts, request), request.name, request.env, request.clear_env))
    steps, workspace = planned.steps, _workspace(parts, request)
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


async def dry_run(call: Call, request: DryRun) -> DryRunResult:
    parts = call.parts
    if request.spec and not request.name:
        return await _plan_spec(parts, request.spec, request)
    if request.spec or not request.name:
        raise TermbusError("INVALID", "dry_run takes either `name` or `spec`")
    task = PlanTask(_place(parts, request), request.name, request.env, request.clear_env)
    _check_group(parts, (await _ask(parts, task)).steps[-1].spec)
    return await _ask(parts, RehearseTask(task))


async def _plan_spec(parts: Parts, spec: RunSpec, request: DryRun) -> DryRunResult:
    if contradiction := spec.contradiction():
        raise TermbusError("INVALID", contradiction)
    _check_group(parts, spec)
    place = _place(parts, ListTasks(workspace=spec.workspace or request.workspace, cwd=spec.cwd or request.cwd))
    worker = spec.worker or parts.fleet.any(worker_kind(spec.on_pty))
    return DryRunResult([await parts.fleet.ask(worker, PlanRun(structs.replace(spec, cwd=place.cwd), place.root))])


def _check_group(parts: Parts, spec: RunSpec) -> None:
    if parts.dispatcher.queue.is_held(spec.group):
        raise TermbusError("BUSY", f"a run holds the group {spec.group}: try again when it has ended")

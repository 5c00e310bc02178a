"""Requests about a folder's task files. Files are read on a thread, so that a slow one holds up no run."""

import asyncio

from termbus_contracts.operations.tasks import DryRunResult, TaskInfo, TaskList
from termbus_contracts.workers import Place, PlanTask, ReadTasks, RehearseTask, Steps, WriteTask
from termbus_taskworker.taskfiles.catalog import Catalog
from termbus_taskworker.taskfiles.listing import describe, list_tasks
from termbus_taskworker.taskfiles.planning import plan_steps
from termbus_taskworker.taskfiles.rehearsal import rehearse
from termbus_taskworker.taskfiles.saving import save_task
from termbus_workercore.handlers import Asked, Handler
from termbus_workercore.launching.folders import resolve_folder


async def read_tasks(asked: Asked, request: ReadTasks) -> TaskList:
    return await asyncio.to_thread(lambda: list_tasks(_catalog(request.place)))


async def write_task(asked: Asked, request: WriteTask) -> TaskInfo:
    def write() -> TaskInfo:
        save_task(resolve_folder(request.place.cwd, request.place.root), request.name, request.task, request.replace)
        catalog = _catalog(request.place)
        return describe(catalog, catalog.find(request.name))

    return await asyncio.to_thread(write)


async def plan_task(asked: Asked, request: PlanTask) -> Steps:
    return Steps([planned.step for planned in await asyncio.to_thread(plan_steps, request, asked.host.config)])


async def rehearse_task(asked: Asked, request: RehearseTask) -> DryRunResult:
    return await rehearse(request.task, asked.host.config)


def _catalog(place: Place) -> Catalog:
    return Catalog(resolve_folder(place.cwd, place.root))


HANDLERS: dict[type, Handler] = {
    ReadTasks: read_tasks,
    WriteTask: write_task,
    PlanTask: plan_task,
    RehearseTask: rehearse_task,
}

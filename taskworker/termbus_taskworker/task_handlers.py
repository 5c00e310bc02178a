"""Requests about a folder's task files. Files are read on a thread, so that a slow one holds up no run."""

import asyncio

from termbus_contracts.escapes.plain_text import plain_text
from termbus_contracts.fields import Done
from termbus_contracts.operations.tasks import DryRunResult, TaskDetails, TaskInfo, TaskList
from termbus_contracts.stack_plans import FindStack, PlanStack, StackPlan
from termbus_contracts.traits import Traits
from termbus_contracts.workers import (
    DryRunTask,
    FilterByProject,
    Folder,
    Folders,
    PlanTask,
    ReadTask,
    ReadTasks,
    RemoveTask,
    Steps,
    WriteTask,
)
from termbus_runtime.handler_table import HandlerTable
from termbus_taskworker.projects import in_same_project
from termbus_taskworker.stackplans import stack_plan
from termbus_taskworker.taskfiles import planning
from termbus_taskworker.taskfiles.dry_run import dry_run
from termbus_taskworker.taskfiles.saving import delete_task, save_task
from termbus_taskworker.taskfiles.search_path import SearchPath
from termbus_taskworker.taskfiles.task_list import describe, details, list_tasks
from termbus_workercore.handlers import RequestContext

HANDLERS = HandlerTable[RequestContext]()


@HANDLERS.register(ReadTasks)
async def read_tasks(context: RequestContext, request: ReadTasks) -> TaskList:
    return await asyncio.to_thread(lambda: list_tasks(SearchPath(request.place, request.search_up)))


@HANDLERS.register(ReadTask)
async def read_task(context: RequestContext, request: ReadTask) -> TaskDetails:
    return await asyncio.to_thread(lambda: details(*SearchPath(request.place, request.search_up).find(request.name)))


@HANDLERS.register(WriteTask)
async def write_task(context: RequestContext, request: WriteTask) -> TaskInfo:
    def write() -> TaskInfo:
        path = SearchPath(request.place)
        save_task(path.start, request)
        return describe(*path.find(request.name))

    return await asyncio.to_thread(write)


@HANDLERS.register(RemoveTask)
async def remove_task(context: RequestContext, request: RemoveTask) -> Done:
    await asyncio.to_thread(lambda: delete_task(SearchPath(request.place).start, request.name))
    return Done()


@HANDLERS.register(PlanTask)
async def plan_task(context: RequestContext, request: PlanTask) -> Steps:
    return (await asyncio.to_thread(planning.plan_task, request, context.worker.config)).steps


@HANDLERS.register(DryRunTask)
async def dry_run_task(context: RequestContext, request: DryRunTask) -> DryRunResult:
    result = await dry_run(request.task, request.traits or Traits(), context.worker.config)
    if request.plain:
        result.stdout = (await asyncio.to_thread(plain_text, result.stdout)).encode()
        result.stderr = (await asyncio.to_thread(plain_text, result.stderr)).encode()
    return result


@HANDLERS.register(FindStack)
async def find_stack(context: RequestContext, request: FindStack) -> Folder:
    return Folder(str(await asyncio.to_thread(stack_plan.find_stack, request)))


@HANDLERS.register(PlanStack)
async def plan_stack(context: RequestContext, request: PlanStack) -> StackPlan:
    return await asyncio.to_thread(stack_plan.plan_stack, request, context.worker.config)


@HANDLERS.register(FilterByProject)
async def filter_by_project(context: RequestContext, request: FilterByProject) -> Folders:
    return Folders(await asyncio.to_thread(in_same_project, request.cwd, request.paths))

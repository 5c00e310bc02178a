"""Requests about saved tasks. A taskworker reads and writes their files."""

from msgspec import structs

from termbus_broker.handlers.call import HANDLERS, Call
from termbus_broker.handlers.task_steps import live_copy, plan_steps, submit_steps, task_folder
from termbus_broker.scheduling.dispatcher import worker_kind
from termbus_broker.state import BrokerState
from termbus_contracts import untrusted
from termbus_contracts.errors import TermbusError
from termbus_contracts.fields import Done
from termbus_contracts.launch import LaunchSpec
from termbus_contracts.operations.tasks import (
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
from termbus_contracts.traits import Traits, traits_of
from termbus_contracts.workers import (
    DryRunTask,
    PlanRun,
    PlanTask,
    ReadTask,
    ReadTasks,
    RemoveTask,
    WriteTask,
)

# As many as a page of `list` holds.
_MAX_LATEST_RUNS = 1000


@HANDLERS.register(ListTasks)
async def list_tasks(call: Call, request: ListTasks) -> TaskList:
    listing = await call.broker.pool.ask_any(ReadTasks(task_folder(call.broker, request), request.search_up))
    if request.runs:
        listing.runs = call.broker.registry.latest_of_tasks(task.id for task in listing.tasks)[:_MAX_LATEST_RUNS]
    return listing


@HANDLERS.register(GetTask)
async def get_task(call: Call, request: GetTask) -> TaskDetails:
    return await call.broker.pool.ask_any(ReadTask(task_folder(call.broker, request), request.name, request.search_up))


@HANDLERS.register(DeleteTask)
async def delete_task(call: Call, request: DeleteTask) -> Done:
    return await call.broker.pool.ask_any(RemoveTask(task_folder(call.broker, request), request.name))


@HANDLERS.register(SaveTask)
async def save_task(call: Call, request: SaveTask) -> TaskInfo:
    request = request.with_given_fields(untrusted.unpack(call.frame)["args"]["task"])
    folder = task_folder(call.broker, request)
    return await call.broker.pool.ask_any(
        WriteTask(folder, request.name, request.task, request.replace, request.merge, request.unset)
    )


@HANDLERS.register(RunTask)
async def run_task(call: Call, request: RunTask) -> Run:
    broker = call.broker

    async def start() -> Run:
        planned = await plan_steps(broker, request)
        if not request.reuse:
            return await submit_steps(broker, request, planned, call.key)
        async with broker.admission.lock(f"task {planned.steps[-1].task_id}"):
            return live_copy(broker, request, planned) or await submit_steps(broker, request, planned, call.key)

    return await broker.admission.once(call.key, start)


@HANDLERS.register(DryRun)
async def dry_run(call: Call, request: DryRun) -> DryRunResult:
    broker = call.broker
    if request.spec and not request.name:
        return await _plan_spec(broker, request.spec, request)
    if request.spec or not request.name:
        raise TermbusError("INVALID", "dry_run takes either `name` or `spec`")
    task = PlanTask(
        task_folder(broker, request),
        request.name,
        request.env,
        request.clear_env,
        args=request.args,
        inputs=request.inputs,
        search_up=request.search_up,
    )
    _check_group(broker, (await broker.pool.ask_any(task)).steps[-1].spec)
    traits = traits_of(request)
    # A released worker refuses the field, even when it is empty.
    return await broker.pool.ask_any(DryRunTask(task, None if traits == Traits() else traits, request.plain))


async def _plan_spec(broker: BrokerState, spec: RunSpec, request: DryRun) -> DryRunResult:
    if contradiction := spec.contradiction():
        raise TermbusError("INVALID", contradiction)
    _check_group(broker, spec)
    folder = task_folder(broker, ListTasks(workspace=spec.workspace or request.workspace, cwd=spec.cwd or request.cwd))
    worker = spec.worker or broker.pool.any(worker_kind(spec.on_pty))
    return DryRunResult(
        [await broker.pool.ask(worker, PlanRun(LaunchSpec.of(structs.replace(spec, cwd=folder.cwd)), folder.root))]
    )


def _check_group(broker: BrokerState, spec: RunSpec) -> None:
    if broker.dispatcher.queue.is_held(spec.group):
        raise TermbusError("BUSY", f"a run holds the group {spec.group}: try again when it has ended")

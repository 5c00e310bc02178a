"""Requests about workspaces, and the process that each may have."""

from collections.abc import Sequence

from msgspec import UNSET, structs

from termbus_broker.catalog.runs import RunEntry
from termbus_broker.catalog.workspaces import StoredWorkspace
from termbus_broker.handlers.call import HANDLERS, Call
from termbus_broker.handlers.stopping import stop_all, stop_run
from termbus_broker.state import BrokerState
from termbus_contracts.errors import TermbusError, printable
from termbus_contracts.fields import Done, given_name
from termbus_contracts.operations.workspaces import (
    AddWorkspace,
    GetProcess,
    GetWorkspace,
    ListWorkspaces,
    ProcessStatus,
    RemoveWorkspace,
    RestartProcess,
    StartProcess,
    StopProcess,
    UpdateWorkspace,
    Workspace,
    WorkspaceList,
)
from termbus_contracts.runs import Run, RunSpec
from termbus_contracts.workers import ResolveFolder


@HANDLERS.register(AddWorkspace)
async def add(call: Call, request: AddWorkspace) -> Workspace:
    broker, table = call.broker, call.broker.workspaces
    _check_process(request.process)
    root = (await broker.pool.ask_any(ResolveFolder(request.root))).path
    same = [known for known in table.all.values() if known.root == root and request.id in (None, known.id)]
    if not same and request.id in table.all:
        raise TermbusError("CONFLICT", f"the workspace {request.id} exists, with another folder: choose another id")
    name = request.name and _free_name(broker, request.name, same[0] if same else None)
    workspace = same[0] if same else table.new(root, request.id, name)
    if same and not (request.process or name) and (not request.default or workspace is table.default):
        return table.shown(workspace)
    workspace.process, workspace.name = request.process or workspace.process, name or workspace.name
    return _save(broker, workspace, "WorkspaceChanged" if same else "WorkspaceAdded", request.default)


@HANDLERS.register(ListWorkspaces)
def list_all(call: Call, request: ListWorkspaces) -> WorkspaceList:
    table = call.broker.workspaces
    return WorkspaceList([table.shown(workspace) for workspace in table.all.values()])


@HANDLERS.register(GetWorkspace)
def get(call: Call, request: GetWorkspace) -> Workspace:
    return call.broker.workspaces.shown(call.broker.workspaces.get(request.id))


@HANDLERS.register(UpdateWorkspace)
def update(call: Call, request: UpdateWorkspace) -> Workspace:
    workspace = call.broker.workspaces.get(request.id)
    name = request.name and _free_name(call.broker, request.name, workspace)
    if request.process is not UNSET:
        _check_process(request.process)
        if request.process and workspace.process and not request.process.env:
            request.process.env = workspace.process.env
        workspace.process = request.process
    workspace.name = name or workspace.name
    return _save(call.broker, workspace, "WorkspaceChanged", request.default)


@HANDLERS.register(RemoveWorkspace)
async def remove(call: Call, request: RemoveWorkspace) -> Workspace:
    broker = call.broker
    shown = broker.workspaces.shown(broker.workspaces.get(request.id))
    for stack in broker.stacks.all.values():
        if stack.settings.request.get("workspace") == request.id:
            broker.stack_planner.down(stack, list(stack.lives))
    while live := [entry for entry in broker.registry.live.values() if entry.run.workspace == request.id]:
        await stop_all(broker, live, "its workspace was removed")
    broker.workspaces.delete(request.id)
    broker.activity.add("WorkspaceRemoved", workspace=shown.id, name=shown.name, message=shown.root)
    broker.db.commit()
    return shown


@HANDLERS.register(GetProcess)
def process_status(call: Call, request: GetProcess) -> ProcessStatus:
    entry = _latest(call.broker, request.id)
    return ProcessStatus(not entry.run.ended, entry.run) if entry else ProcessStatus(False, None)


@HANDLERS.register(StartProcess)
async def start_process(call: Call, request: StartProcess | RestartProcess) -> Run:
    if spec := call.broker.workspaces.get(request.id).process:
        spec = structs.replace(spec, id=None, workspace=request.id)
        if not spec.detached:
            spec.pty, spec.stdin = spec.pty is not False, "pipe"
    return await start_as_process(call, request.id, spec)


async def start_as_process(call: Call, id: str, spec: RunSpec | None, warnings: Sequence[str] = ()) -> Run:
    """The only way that a workspace's process starts, so that there is never a second copy."""
    broker, workspace = call.broker, call.broker.workspaces.get(id)
    if (entry := _latest(broker, id)) and not entry.run.ended:
        return entry.run
    if spec is None:
        raise TermbusError("CONFLICT", f"the workspace {id} has no process: set one first")
    broker.admission.check(spec)
    entry = broker.admission.accept(spec, call.key, process=id, warnings=list(warnings))
    workspace.process_uid = entry.uid
    broker.workspaces.save(workspace)
    return await broker.admission.confirm(entry, spec, call.key)


@HANDLERS.register(StopProcess)
async def stop_process(call: Call, request: StopProcess | RestartProcess) -> Done:
    if entry := _latest(call.broker, request.id):
        await stop_run(call.broker, entry)
    return Done()


@HANDLERS.register(RestartProcess)
async def restart_process(call: Call, request: RestartProcess) -> Run:
    async def restart() -> Run:
        await stop_process(call, request)
        return await start_process(call, request)

    return await call.broker.admission.once(call.key, restart)


def _latest(broker: BrokerState, workspace: str) -> RunEntry | None:
    uid = broker.workspaces.get(workspace).process_uid
    return broker.registry.by_uid(uid) if uid else None


def _free_name(broker: BrokerState, text: str, workspace: StoredWorkspace | None) -> str:
    name = given_name(text)
    if (other := broker.workspaces.names().get(name)) and other is not workspace:
        raise TermbusError(
            "CONFLICT", f"the workspace in {printable(other.root)} is called {name}: choose another name"
        )
    return name


def _check_process(process: RunSpec | None) -> None:
    if process and (contradiction := process.contradiction()):
        raise TermbusError("INVALID", f"process: {contradiction}")


def _save(broker: BrokerState, workspace: StoredWorkspace, activity: str, default: bool) -> Workspace:
    broker.workspaces.save(workspace)
    if default:
        broker.workspaces.make_default(workspace.id)
    shown = broker.workspaces.shown(workspace)
    broker.activity.add(activity, workspace=shown.id, name=shown.name, message=shown.root)
    broker.db.commit()
    return shown

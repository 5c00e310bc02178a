"""Requests about workspaces, and the process that each may have."""

import asyncio

from msgspec import UNSET, structs

from termbus_broker.catalog.runs import Entry
from termbus_broker.catalog.workspaces import Stored
from termbus_broker.handlers.call import Call
from termbus_broker.handlers.runs import stop_queued, stop_run
from termbus_broker.parts import Parts
from termbus_contracts.errors import TermbusError, printable
from termbus_contracts.fields import Done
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


async def add(call: Call, request: AddWorkspace) -> Workspace:
    parts, table = call.parts, call.parts.workspaces
    _check_process(request.process)
    root = (await parts.fleet.ask(parts.fleet.any("taskworker"), ResolveFolder(request.root))).path
    same = [known for known in table.all.values() if known.root == root and request.id in (None, known.id)]
    if not same and request.id in table.all:
        raise TermbusError("CONFLICT", f"the workspace {request.id} exists, with another folder: choose another id")
    workspace = same[0] if same else Stored(request.id or table.id_for(root), root)
    if same and not request.process and (not request.default or workspace is table.default):
        return table.shown(workspace)
    workspace.process = request.process or workspace.process
    return _save(parts, workspace, "WorkspaceChanged" if same else "WorkspaceAdded", request.default)


def list_all(call: Call, request: ListWorkspaces) -> WorkspaceList:
    table = call.parts.workspaces
    return WorkspaceList([table.shown(workspace) for workspace in table.all.values()])


def get(call: Call, request: GetWorkspace) -> Workspace:
    return call.parts.workspaces.shown(call.parts.workspaces.get(request.id))


def update(call: Call, request: UpdateWorkspace) -> Workspace:
    workspace = call.parts.workspaces.get(request.id)
    if request.process is not UNSET:
        _check_process(request.process)
        if request.process and workspace.process and not request.process.env:
            request.process.env = workspace.process.env
        workspace.process = request.process
    return _save(call.parts, workspace, "WorkspaceChanged", request.default)


async def remove(call: Call, request: RemoveWorkspace) -> Workspace:
    parts = call.parts
    shown = parts.workspaces.shown(parts.workspaces.get(request.id))
    while live := [entry for entry in parts.registry.live.values() if entry.run.workspace == request.id]:
        stop_queued(parts, live, "stop", "its workspace was removed")
        for outcome in await asyncio.gather(*(stop_run(parts, entry) for entry in live), return_exceptions=True):
            if isinstance(outcome, BaseException):
                raise outcome
    parts.workspaces.delete(request.id)
    parts.activity.add("WorkspaceRemoved", workspace=shown.id, message=shown.root)
    parts.db.commit()
    return shown


def process_status(call: Call, request: GetProcess) -> ProcessStatus:
    entry = _latest(call.parts, request.id)
    return ProcessStatus(not entry.run.ended, entry.run) if entry else ProcessStatus(False, None)


async def start_process(call: Call, request: StartProcess | RestartProcess) -> Run:
    parts = call.parts
    workspace = parts.workspaces.get(request.id)
    if (entry := _latest(parts, request.id)) and not entry.run.ended:
        return entry.run
    if not (process := workspace.process):
        raise TermbusError("CONFLICT", f"the workspace {request.id} has no process: set one first")
    spec = structs.replace(process, id=None, workspace=workspace.id)
    if not spec.detached:
        spec.pty, spec.stdin = spec.pty is not False, "pipe"
    parts.admission.check(spec)
    entry = parts.admission.accept(spec, call.key)
    workspace.process_uid = entry.uid
    parts.workspaces.save(workspace)
    return await parts.admission.confirm(entry, spec, call.key)


async def stop_process(call: Call, request: StopProcess | RestartProcess) -> Done:
    if entry := _latest(call.parts, request.id):
        await stop_run(call.parts, entry)
    return Done()


async def restart_process(call: Call, request: RestartProcess) -> Run:
    async def restart() -> Run:
        await stop_process(call, request)
        return await start_process(call, request)

    return await call.parts.admission.once(call.key, restart)


def _latest(parts: Parts, workspace: str) -> Entry | None:
    uid = parts.workspaces.get(workspace).process_uid
    return parts.registry.by_uid(uid) if uid else None


def _check_process(process: RunSpec | None) -> None:
    if process and (contradiction := process.contradiction()):
        raise TermbusError("INVALID", f"process: {contradiction}")


def _save(parts: Parts, workspace: Stored, activity: str, default: bool) -> Workspace:
    parts.workspaces.save(workspace)
    if default:
        parts.workspaces.make_default(workspace.id)
    parts.activity.add(activity, workspace=workspace.id, message=printable(workspace.root))
    parts.db.commit()
    return parts.workspaces.shown(workspace)

"""Stacks. A request names a workspace, in its path or its arguments, or `cwd`, or both."""

from aiohttp import web

from termbus_contracts.errors import TermbusError
from termbus_contracts.operations import OPERATIONS
from termbus_contracts.operations.stacks import GetStack, ListStacks, StackStatus
from termbus_contracts.operations.workspaces import GetWorkspace
from termbus_gateway.json_api import call, from_body, from_query, respond


async def list_all(request: web.Request) -> web.Response:
    listed = await call(request, ListStacks())
    own = await _stack_of_workspace(request) if "workspace" in request.query else None
    if own and all(stack.root != own.root for stack in listed.stacks):
        listed.stacks.append(own)
    return respond(listed)


async def status(request: web.Request) -> web.Response:
    return respond(await call(request, from_query(request, GetStack, **_workspace_in_path(request))))


async def change(request: web.Request) -> web.Response:
    shape = OPERATIONS[f"stack_{request.match_info['action']}"]
    return respond(await call(request, await from_body(request, shape, **_workspace_in_path(request))))


def _workspace_in_path(request: web.Request) -> dict[str, str]:
    return {"workspace": request.match_info["id"]} if "id" in request.match_info else {}


async def _stack_of_workspace(request: web.Request) -> StackStatus | None:
    """A stack whose file has a fault comes with no processes, and with the fault as its warning."""
    operation = from_query(request, GetStack)
    try:
        return await call(request, operation)
    except TermbusError as error:
        if error.code != "INVALID":
            return None
        workspace = await call(request, GetWorkspace(operation.workspace or ""))
        return StackStatus(root=workspace.root, processes=[], warnings=[error.message])

"""Workspaces, their saved tasks and their process."""

from aiohttp import web

from termbus_contracts.operations import OPERATIONS
from termbus_contracts.operations.tasks import DeleteTask, DryRun, GetTask, ListTasks, RunTask, SaveTask
from termbus_contracts.operations.workspaces import (
    AddWorkspace,
    GetProcess,
    GetWorkspace,
    ListWorkspaces,
    RemoveWorkspace,
    UpdateWorkspace,
)
from termbus_gateway.json_api import call, from_body, from_query, read_body, respond


def _id(request: web.Request) -> str:
    return request.match_info["id"]


async def add(request: web.Request) -> web.Response:
    return respond(await call(request, await from_body(request, AddWorkspace)), 201)


async def list_all(request: web.Request) -> web.Response:
    return respond(await call(request, ListWorkspaces()))


async def get(request: web.Request) -> web.Response:
    return respond(await call(request, GetWorkspace(_id(request))))


async def update(request: web.Request) -> web.Response:
    return respond(await call(request, await from_body(request, UpdateWorkspace, id=_id(request))))


async def remove(request: web.Request) -> web.Response:
    return respond(await call(request, RemoveWorkspace(_id(request))))


async def list_tasks(request: web.Request) -> web.Response:
    return respond(await call(request, from_query(request, ListTasks, workspace=_id(request))))


async def save_task(request: web.Request) -> web.Response:
    operation = await from_body(request, SaveTask, workspace=_id(request))
    return respond(await call(request, operation.with_given_fields((await read_body(request))["task"])), 201)


async def get_task(request: web.Request) -> web.Response:
    operation = from_query(request, GetTask, workspace=_id(request), name=request.match_info["name"])
    return respond(await call(request, operation))


async def delete_task(request: web.Request) -> web.Response:
    await call(request, from_query(request, DeleteTask, workspace=_id(request), name=request.match_info["name"]))
    return web.Response(status=204)


async def run_task(request: web.Request) -> web.Response:
    return respond(await call(request, await from_body(request, RunTask, workspace=_id(request))), 201)


async def dry_run_task(request: web.Request) -> web.Response:
    return respond(await call(request, await from_body(request, DryRun, workspace=_id(request))))


async def control_process(request: web.Request) -> web.Response:
    await call(request, from_query(request, OPERATIONS[f"process_{request.match_info['action']}"], id=_id(request)))
    return web.Response(status=204)


async def process_status(request: web.Request) -> web.Response:
    return respond(await call(request, GetProcess(_id(request))))

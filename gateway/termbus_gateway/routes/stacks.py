"""Stacks. As with saved tasks, a route names a workspace, and `cwd` a folder inside it."""

from aiohttp import web

from termbus_contracts.operations import OPERATIONS
from termbus_contracts.operations.stacks import GetStack, ListStacks
from termbus_gateway.json_api import call, from_body, from_query, respond


async def list_all(request: web.Request) -> web.Response:
    return respond(await call(request, ListStacks()))


async def status(request: web.Request) -> web.Response:
    return respond(await call(request, from_query(request, GetStack, workspace=request.match_info["id"])))


async def change(request: web.Request) -> web.Response:
    shape = OPERATIONS[f"stack_{request.match_info['action']}"]
    return respond(await call(request, await from_body(request, shape, workspace=request.match_info["id"])))

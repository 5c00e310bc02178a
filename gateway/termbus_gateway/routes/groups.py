"""The groups that runs queue in."""

from aiohttp import web

from termbus_contracts.operations.groups import GetGroup, ListGroups, UpdateGroup
from termbus_gateway.json_api import call, from_body, from_query, respond


async def list_all(request: web.Request) -> web.Response:
    return respond(await call(request, ListGroups()))


async def get(request: web.Request) -> web.Response:
    return respond(await call(request, from_query(request, GetGroup, name=request.match_info["name"])))


async def update(request: web.Request) -> web.Response:
    return respond(await call(request, await from_body(request, UpdateGroup, name=request.match_info["name"])))

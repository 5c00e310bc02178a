"""The routes about termbus as a whole."""

from aiohttp import web

from termbus_contracts.operations.catalog import GetStatus, ListActivity
from termbus_contracts.operations.output import Grep
from termbus_contracts.operations.process import GetUsage
from termbus_contracts.operations.tasks import ListProfiles
from termbus_gateway.json_api import call, from_body, from_query, respond


async def activity(request: web.Request) -> web.Response:
    return respond(await call(request, from_query(request, ListActivity)))


async def grep(request: web.Request) -> web.Response:
    return respond(await call(request, await from_body(request, Grep)))


async def profiles(request: web.Request) -> web.Response:
    return respond(await call(request, ListProfiles()))


async def status(request: web.Request) -> web.Response:
    return respond(await call(request, GetStatus()))


async def usage(request: web.Request) -> web.Response:
    return respond(await call(request, await from_body(request, GetUsage)))

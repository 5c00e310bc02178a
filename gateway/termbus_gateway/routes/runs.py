"""The operations on runs."""

from aiohttp import web

from termbus_contracts.errors import TermbusError
from termbus_contracts.operations import OPERATIONS
from termbus_contracts.operations.catalog import AboutRun, Find, FindOrRun, Get, ListRuns, Remove, WaitAny
from termbus_contracts.operations.tasks import DryRun
from termbus_contracts.operations.workspaces import ListWorkspaces
from termbus_contracts.runs import RunSpec
from termbus_gateway.json_api import call, from_body, from_query, respond

_RUN_OPERATIONS = {op: shape for op, shape in OPERATIONS.items() if issubclass(shape, AboutRun)}


async def _default_workspace(request: web.Request) -> str:
    for workspace in (await call(request, ListWorkspaces())).workspaces:
        if workspace.default:
            return workspace.id
    raise TermbusError("CONFLICT", "there is no workspace to run in: add one with `termbus workspace add FOLDER`")


async def start(request: web.Request) -> web.Response:
    spec = await from_body(request, RunSpec)
    spec.workspace = spec.workspace or await _default_workspace(request)
    return respond(await call(request, spec), 201)


async def find(request: web.Request) -> web.Response:
    return respond(await call(request, from_query(request, Find)))


async def find_or_start(request: web.Request) -> web.Response:
    operation = await from_body(request, FindOrRun)
    operation.spec.workspace = operation.spec.workspace or await _default_workspace(request)
    return respond(await call(request, operation))


async def wait_any(request: web.Request) -> web.Response:
    return respond(await call(request, await from_body(request, WaitAny)))


async def dry_run(request: web.Request) -> web.Response:
    operation = await from_body(request, DryRun)
    operation.workspace = operation.workspace or await _default_workspace(request)
    return respond(await call(request, operation))


async def list_runs(request: web.Request) -> web.Response:
    return respond(await call(request, from_query(request, ListRuns)))


async def get(request: web.Request) -> web.Response:
    return respond(await call(request, from_query(request, Get, id=request.match_info["id"])))


async def remove(request: web.Request) -> web.Response:
    return respond(await call(request, from_query(request, Remove, id=request.match_info["id"])))


async def operate(request: web.Request) -> web.Response:
    op = request.match_info["op"]
    if op not in _RUN_OPERATIONS:
        raise TermbusError("NOT_FOUND", f"a run has no operation {op[:64]!r}: use one of {', '.join(_RUN_OPERATIONS)}")
    return respond(await call(request, await from_body(request, _RUN_OPERATIONS[op], id=request.match_info["id"])))

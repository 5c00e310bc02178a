"""One operation on several runs in one request, for a page that shows many runs at once. It is private to the page."""

import asyncio
from typing import Annotated, Any, Generic, TypeVar

from aiohttp import web
from msgspec import Meta, Struct

from termbus_contracts.errors import TermbusError
from termbus_contracts.fields import Request
from termbus_contracts.operations.output import GetPreview, Tail
from termbus_gateway.json_api import call, from_body, respond

T = TypeVar("T")


class _Batch(Struct, Generic[T], forbid_unknown_fields=True):
    requests: Annotated[list[T], Meta(max_length=50)]


async def previews(request: web.Request) -> web.Response:
    return await _answer_all(request, await from_body(request, _Batch[GetPreview]))


async def tails(request: web.Request) -> web.Response:
    return await _answer_all(request, await from_body(request, _Batch[Tail]))


async def _answer_all(request: web.Request, batch: _Batch[Any]) -> web.Response:
    """A request that fails has null for its result: a run that has just been removed must not hide the others."""

    async def answer(operation: Request[object]) -> object:
        try:
            return await call(request, operation)
        except TermbusError:
            return None

    return respond({"results": await asyncio.gather(*map(answer, batch.requests))})

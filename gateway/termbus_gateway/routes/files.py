"""Giving a run a file: the request's body goes on over the bus in parts, and is never held whole."""

import os

from aiohttp import web
from msgspec import structs

from termbus_contracts.config import KIB
from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.files import PutFile
from termbus_gateway.context import context_of
from termbus_gateway.json_api import call, from_query, respond

# A worker writes a part in its loop, where a larger one would hold up keystrokes.
_PART_BYTES = 512 * KIB


async def upload(request: web.Request) -> web.Response:
    if (size := request.content_length) is None or "Content-Encoding" in request.headers:
        raise TermbusError("INVALID", "a file needs a Content-Length, and no Content-Encoding")
    id, upload = request.match_info["id"], os.urandom(4).hex()
    empty = from_query(request, PutFile, id=id, upload=upload, size=size, offset=0, data="")
    stored = await call(request, empty)
    part_bytes = min(_PART_BYTES, context_of(request).config.limits.request_bytes // 2)
    for offset in range(0, size, part_bytes):
        data = await request.content.readexactly(min(part_bytes, size - offset))
        stored = await call(request, structs.replace(empty, offset=offset, data=data))
    return respond(stored, 201)

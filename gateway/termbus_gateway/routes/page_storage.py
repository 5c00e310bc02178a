"""A copy of what pages keep in their browsers, which file it by port and so lose it when the port changes. Private.

The gateway does not look inside a copy. Each has a name that its page chooses.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from aiohttp import web

from termbus_contracts.config import KIB
from termbus_contracts.errors import TermbusError
from termbus_gateway.context import context_of
from termbus_gateway.json_api import read_body, respond, to_json
from termbus_runtime.files import write_private

# A layout of a thousand tabs is smaller.
_MAX_COPY_BYTES = 256 * KIB
_MAX_COPIES = 16


async def get(request: web.Request) -> web.Response:
    return respond(_read(_path(request)).get(request.match_info["name"]))


async def put(request: web.Request) -> web.Response:
    name, copy, path = request.match_info["name"], await read_body(request), _path(request)
    if len(to_json(copy)) > _MAX_COPY_BYTES:
        raise TermbusError("TOO_LARGE", f"a page may store at most {_MAX_COPY_BYTES // KIB} KiB")
    others = [(other, value) for other, value in _read(path).items() if other != name]
    try:
        write_private(path, to_json(dict([*others, (name, copy)][-_MAX_COPIES:])).encode())
    except OSError as error:
        raise TermbusError("UNAVAILABLE", f"{path} cannot be written: {error.strerror}") from None
    return web.Response(status=204)


def _path(request: web.Request) -> Path:
    return context_of(request).home.state / "pages.json"


def _read(path: Path) -> dict[str, Any]:
    """The least recently written first. A damaged file is as good as none, since the browsers have the originals."""
    with suppress(OSError, ValueError):
        if isinstance(copies := json.loads(path.read_bytes()), dict):
            return copies
    return {}

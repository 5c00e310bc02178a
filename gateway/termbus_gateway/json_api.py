"""Bus operations as JSON: reading a request's arguments, and writing its result or its error."""

import json
from typing import Any, TypeVar

import msgspec
from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from termbus_contracts import untrusted
from termbus_contracts.errors import TermbusError
from termbus_contracts.field_errors import explain
from termbus_contracts.fields import R, Request
from termbus_gateway.context import context_of
from termbus_runtime.requests import as_termbus_error

T = TypeVar("T")

_STATUS = {
    "INVALID": 400,
    "FORBIDDEN": 403,
    "NOT_FOUND": 404,
    "CONFLICT": 409,
    "TOO_LARGE": 413,
    "BUSY": 429,
    "INTERNAL": 500,
    "UNAVAILABLE": 503,
    "TIMEOUT": 504,
}
_REPEATABLE_PARAMETERS = ("status",)


def to_json(message: object) -> str:
    # msgspec's encoder refuses lone surrogates, which a path that is not UTF-8 holds, so this uses the standard one.
    return json.dumps(msgspec.to_builtins(message), separators=(",", ":"))


def respond(result: object, status: int = 200) -> web.Response:
    return web.json_response(text=to_json(result), status=status)


def error_response(error: TermbusError, status: int | None = None) -> web.Response:
    return respond({"error": error.message, "code": error.code}, status or _STATUS.get(error.code, 500))


@web.middleware
async def errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPError as error:
        code = next((code for code, status in _STATUS.items() if status == error.status), "INVALID")
        return error_response(TermbusError(code, f"{request.method} {request.path}: {error.text}"), error.status)
    except (web.HTTPException, ConnectionError):
        raise
    except Exception as error:
        # Once a response has begun, aborting the connection is the only way to tell the client that it is incomplete.
        if request.writer.output_size and request.transport:
            request.transport.abort()
        # Kept in a variable, the error would form a cycle that holds the request's body until the next collection.
        return error_response(as_termbus_error(error))


async def read_body(request: web.Request) -> dict[str, Any]:
    limit = context_of(request).config.limits.request_bytes
    too_large = f"the body is past limits.request_bytes ({limit})"
    if (request.content_length or 0) > limit:
        raise TermbusError("TOO_LARGE", too_large)
    try:
        body = await request.read()
        return untrusted.decode_json_object(body.removeprefix(b"\xef\xbb\xbf").strip() or b"{}")
    except web.HTTPRequestEntityTooLarge:
        raise TermbusError("TOO_LARGE", too_large) from None
    except (ValueError, RecursionError, msgspec.DecodeError, HttpProcessingError, web.RequestPayloadError) as error:
        raise TermbusError("INVALID", f"the body is not a JSON object: {error}") from None


async def from_body(request: web.Request, shape: type[T], **path_args: object) -> T:
    """Decode the JSON body as `shape`. Arguments from the URL's path override those in the body."""
    return _convert(await read_body(request) | path_args, shape, strict=True)


def from_query(request: web.Request, shape: type[T], **path_args: object) -> T:
    query = request.query
    values = {
        name: ",".join(query.getall(name)).split(",") if name in _REPEATABLE_PARAMETERS else query[name]
        for name in query
    }
    values.pop("ticket", None)
    return _convert(values | path_args, shape, strict=False)


async def call(request: web.Request, operation: Request[R]) -> R:
    return await context_of(request).api_bus.call(operation, key=request.headers.get("Idempotency-Key") or None)


def _convert(values: dict[str, Any], shape: type[T], *, strict: bool) -> T:
    try:
        return msgspec.convert(values, shape, strict=strict)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise TermbusError("INVALID", f"{getattr(shape, 'op', 'the request')}: {explain(error)}") from None

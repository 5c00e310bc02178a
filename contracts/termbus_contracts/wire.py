"""Messages as bytes: the msgpack codec, and the envelopes of requests and replies.

msgspec goes between structs and msgpack ten times as fast as the msgpack package does by way of dicts. That package
has what msgspec lacks: caps on what a client sends, and text that is not UTF-8.
"""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from termbus_contracts.errors import TermbusError
from termbus_contracts.field_errors import explain
from termbus_contracts.fields import Request

T = TypeVar("T")

VERSION = 1
# Paths and environment values need not be UTF-8. This carries their bytes through unchanged.
TEXT_ERRORS = "surrogateescape"

decoder: Callable[[Any], msgspec.msgpack.Decoder[Any]] = cache(msgspec.msgpack.Decoder)

Ref = int | str | None


class Envelope(Struct, forbid_unknown_fields=True, omit_defaults=True):
    v: int
    op: str
    args: dict[str, Any] = {}
    ref: Ref = None
    key: Annotated[str, Meta(min_length=1, max_length=200)] | None = None


class Failure(Struct):
    code: str
    message: str


class Reply(Struct, omit_defaults=True):
    ok: bool
    result: Any = None
    error: Failure | None = None
    ref: Ref = None


def plain(message: object) -> Any:
    """A message as dicts and lists, with its bytes left as bytes."""
    return msgspec.to_builtins(message, builtin_types=(bytes,))


def pack(message: object) -> bytes:
    try:
        return msgspec.msgpack.encode(message)
    except UnicodeEncodeError:
        import msgpack

        return bytes(msgpack.packb(plain(message), unicode_errors=TEXT_ERRORS))


def unpack(frame: bytes | memoryview, shape: type[T]) -> T:
    """Read a frame that termbus wrote."""
    try:
        message: T = decoder(shape).decode(frame)
    except ValueError:
        import msgpack

        # Text that is not UTF-8 is a UnicodeDecodeError or, from msgspec 0.23, a DecodeError like any other.
        # A frame that is wrong in another way fails again here.
        return convert(msgpack.unpackb(frame, unicode_errors=TEXT_ERRORS), shape)
    return message


def convert(value: object, shape: type[T]) -> T:
    return msgspec.convert(value, shape, builtin_types=(bytes,))


def validate(value: object, shape: type[T], what: str) -> T:
    """Convert what a user sent, or say which field of `what` is wrong."""
    try:
        return convert(value, shape)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise TermbusError("INVALID", f"{what}: {explain(error)}") from None


def pack_request(request: Request[Any], ref: Ref = None, key: str | None = None) -> bytes:
    return pack({"v": VERSION, "op": request.op, "args": request, "ref": ref, "key": key})


def pack_result(result: object, ref: Ref) -> bytes:
    return pack({"ok": True, "result": result} | ({} if ref is None else {"ref": ref}))


def pack_error(error: TermbusError, ref: Ref) -> bytes:
    return pack(Reply(ok=False, error=Failure(error.code, error.message), ref=ref))


def result_of(reply: Reply, shape: type[T]) -> T:
    """The reply's result, or its error raised."""
    if reply.error is not None:
        raise TermbusError(reply.error.code, reply.error.message)
    return convert(reply.result, shape)

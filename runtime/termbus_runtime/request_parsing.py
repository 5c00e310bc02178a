"""From a request's frame to its struct, in the broker and the workers alike.

Nearly every frame is short and valid, and is decoded straight into the struct, which spares a keystroke two rounds of
dicts. Any other goes by way of dicts, which bounds a long one's cost, takes text that is not UTF-8, and names faults.
"""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Raw, Struct

from termbus_contracts import untrusted, wire
from termbus_contracts.errors import TermbusError
from termbus_contracts.fields import EnvChanges, Request
from termbus_contracts.runs import RunSpec
from termbus_runtime.requests import as_termbus_error

Operations = Mapping[str, type[Request[Any]]]

_EMPTY_MAP = Raw(wire.pack({}))


class ParsedRequest(Struct, frozen=True):
    request: Request[Any]
    ref: wire.Ref
    key: str | None


class _RawEnvelope(wire.Envelope):
    args: Raw = _EMPTY_MAP  # type: ignore[assignment]


def parse_or_refuse(frame: bytes, operations: Operations, reply: Callable[[bytes], object]) -> ParsedRequest | None:
    """None if the frame is no valid request, and `reply` has been given the reason."""
    try:
        return parse_request(frame, operations)
    except Exception as error:
        reply(wire.pack_error(as_termbus_error(error), untrusted.find_ref(frame)))
        return None


def parse_request(frame: bytes, operations: Operations) -> ParsedRequest:
    return _parse_directly(frame, operations) or _parse_through_dicts(frame, operations)


def _parse_directly(frame: bytes, operations: Operations) -> ParsedRequest | None:
    if len(frame) > untrusted.SHORT_FRAME_BYTES:
        return None
    try:
        # Skipping `args` proves that each list in it has the items that it declares, before any is allocated.
        envelope = wire.decoder(_RawEnvelope).decode(frame)
        shape = operations[envelope.op]
        request = _decode_spec(envelope.args) if shape is RunSpec else wire.decoder(shape).decode(envelope.args)
    except (KeyError, ValueError, RecursionError, msgspec.DecodeError):
        return None
    return ParsedRequest(request, envelope.ref, envelope.key) if envelope.v == wire.VERSION else None


def _decode_spec(args: Raw) -> RunSpec:
    """Checking each variable is most of the work, and a script sends the same environment with every start."""
    fields = wire.decoder(dict[str, Raw]).decode(args)
    env = bytes(fields.pop("env", _EMPTY_MAP))
    spec: RunSpec = wire.decoder(RunSpec).decode(wire.pack(fields))
    spec.env = _decode_env(env).copy()
    return spec


_decode_env = lru_cache(maxsize=1)(wire.decoder(EnvChanges).decode)


def _parse_through_dicts(frame: bytes, operations: Operations) -> ParsedRequest:
    envelope = wire.validate(untrusted.unpack(frame), wire.Envelope, "the request")
    if envelope.v != wire.VERSION:
        raise TermbusError("INVALID", f"this termbus speaks version {wire.VERSION}, not {envelope.v}")
    if (shape := operations.get(envelope.op)) is None:
        raise TermbusError("INVALID", f"there is no operation {envelope.op[:64]!r}: use one of {', '.join(operations)}")
    # Not every language's msgpack has a type for bytes.
    if isinstance(data := envelope.args.get("data"), str):
        envelope.args["data"] = data.encode(errors="surrogateescape")
    return ParsedRequest(wire.validate(envelope.args, shape, envelope.op), envelope.ref, envelope.key)

"""One request on its way through the broker."""

from collections.abc import Callable
from typing import NamedTuple

from termbus_broker.parts import Parts
from termbus_contracts import wire


class Call(NamedTuple):
    parts: Parts
    frame: bytes
    ref: wire.Ref
    key: str | None
    reply: Callable[[bytes], object]

"""Turning lines into records. No I/O."""

from collections.abc import Callable, Iterator
from typing import Any

import msgspec
from msgspec import Struct, structs

from termbus_contracts import wire
from termbus_contracts.field_errors import explain
from termbus_contracts.fields import Record


class _Progress(Struct):
    current: float | None = None
    total: float | None = None
    message: str | None = None


class _Prompt(Struct):
    message: str | None = None
    secret: bool = False


_SHAPES: dict[str, type[Struct]] = {"progress": _Progress, "prompt": _Prompt}
# Some readers of msgpack and JSON give up long before Python does.
_MAX_DEPTH = 32


class ParserState(Struct, frozen=True, omit_defaults=True):
    partial: bytes = b""
    """The start of a line whose end has yet to come."""
    oversized: bool = False
    lines: int = 0


class RecordParser:
    """Splits one stream. With `on_bad`, every line is meant as a record; without it, other lines are just output."""

    def __init__(self, limit: int, on_bad: Callable[[str], None] | None, state: ParserState | None = None) -> None:
        self._limit = limit
        self._on_bad = on_bad
        self._partial, self._oversized, self._number = structs.astuple(state or ParserState())

    @property
    def state(self) -> ParserState:
        return ParserState(self._partial, self._oversized, self._number)

    def feed(self, data: bytes) -> Iterator[tuple[bytes, Record]]:
        """Each record that `data` completes, with its line."""
        *lines, self._partial = (self._partial + data).split(b"\n")
        for line in lines:
            self._number += 1
            oversized, self._oversized = self._oversized or len(line) > self._limit, False
            line = line.strip().removeprefix(b"\xef\xbb\xbf")
            if oversized:
                self._skip(f"it is longer than limits.record_bytes ({self._limit})")
            elif line and (self._on_bad or line.startswith(b"{")) and (record := self._parse(line)):
                yield line, record
        if len(self._partial) > self._limit:
            self._partial, self._oversized = b"", True

    def _parse(self, line: bytes) -> Record | None:
        try:
            record = msgspec.json.decode(line, type=Record)
            if not isinstance(record.get("type"), str):
                raise ValueError('it has no "type" string')
            if shape := _SHAPES.get(record["type"]):
                msgspec.convert(record, shape)
            if _too_deep(record, _MAX_DEPTH):
                raise ValueError(f"it is nested more than {_MAX_DEPTH} deep")
            wire.pack(record)
        except (ValueError, OverflowError, RecursionError, msgspec.DecodeError) as error:
            self._skip(explain(error))
            return None
        return record

    def _skip(self, why: str) -> None:
        if self._on_bad:
            self._on_bad(f"line {self._number} of the records was skipped: {why}")


def _too_deep(value: Any, room: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    return not room or any(_too_deep(item, room - 1) for item in (value.values() if isinstance(value, dict) else value))

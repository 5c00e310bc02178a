"""Storing a RunSpec so that the release can still read it, for a user who goes back.

The release refuses a RunSpec that has a field which it does not know. So those after its last are stored beside it.
"""

from typing import Any

from msgspec import structs

from termbus_contracts import wire
from termbus_contracts.runs import RunSpec

_LATER_DEFAULTS = dict(list(structs.asdict(RunSpec()).items())[RunSpec.__struct_fields__.index("worker") + 1 :])


def split_spec(spec: RunSpec) -> tuple[RunSpec, dict[str, Any]]:
    """The spec as the release knows it, and its later fields."""
    later = {name: value for name, usual in _LATER_DEFAULTS.items() if (value := getattr(spec, name)) != usual}
    return structs.replace(spec, **_LATER_DEFAULTS), later


def join_spec(released: RunSpec, later: dict[str, Any]) -> RunSpec:
    """Fields from a still later termbus are dropped."""
    known = {name: value for name, value in later.items() if name in _LATER_DEFAULTS}
    return wire.convert(wire.plain(released) | known, RunSpec) if known else released

"""Comparing the traits that a run asks for with those that it would inherit from its worker."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import msgspec

from termbus_contracts.traits import Traits

NO_DESCRIPTORS = "the run does not have the descriptors that its caller passed"

# What a process has when nobody has set anything. A system that lacks such a trait takes nothing from the run.
_UNSET: dict[str, tuple[Any, ...]] = {
    "umask": (0o022, 0o002),
    "ionice": ("none",),
    "cpu_affinity": ("all",),
    "scheduler": ("other",),
    "uclamp": ([0, 1024],),
    "memory_policy": ("default",),
    "timer_slack_ns": (50_000,),
    "coredump_filter": (0x23, 0x33),
    "capabilities.bounding": tuple(2**count - 1 for count in range(37, 64)),
}


class TraitPlan(NamedTuple):
    changes: dict[str, Any]
    """What has to be set, by flat names such as `rlimits.nofile`."""
    warnings: list[str]


def _flatten(traits: Mapping[str, Any]) -> dict[str, Any]:
    flat = {}
    for name, value in traits.items():
        if isinstance(value, dict):
            flat.update({f"{name}.{part}": each for part, each in value.items()})
        elif value is not None:
            flat[name] = value
    return flat


def plan_traits(traits: Traits | None, inherited: Mapping[str, Any], settable: Collection[str]) -> TraitPlan:
    """`inherited` is as `read_traits` gives it, and `settable` has the flat names that this system knows."""
    fields = msgspec.to_builtins(traits) or {}
    fields.pop("caller", None)
    if isinstance(fields.get("umask"), str):
        fields["umask"] = int(fields["umask"], 8)
    differing = {name: value for name, value in fields.items() if inherited.get(name) != value}
    if not differing:
        return TraitPlan({}, [])
    own = _flatten(inherited)
    wanted = {name: value for name, value in _flatten(differing).items() if own.get(name) != value}
    lacking = [f"`{name}`" for name, value in wanted.items() if name not in settable and _is_set(name, value)]
    warnings = [f"the worker's system cannot set {', '.join(lacking)}"] if lacking else []
    return TraitPlan({name: value for name, value in wanted.items() if name in settable}, warnings)


def confinement_warnings(callers: Mapping[str, str], own: Mapping[str, str]) -> list[str]:
    if differing := [name for name, value in callers.items() if own.get(name) != value]:
        return [f"the run does not have its caller's {', '.join(differing)}: it has its worker's"]
    return []


def _is_set(name: str, value: Any) -> bool:
    if name in _UNSET:
        return value not in _UNSET[name]
    return value != "unlimited" if name.startswith("rlimits.") else bool(value)

"""Talking to a broker or a worker of protocol version 1, in which `Start` and `Report` each carried the whole Run.

A new broker meets such workers during a restart, and for as long as another machine has not been upgraded. A new worker
meets such a broker when it replaces a worker that died between an install and the restart.
"""

from typing import Any, cast

from msgspec import Struct

from termbus_contracts import stack_plans, wire, workers
from termbus_contracts.launch import LaunchSpec, ProcessState
from termbus_contracts.runs import Run

MISSING_OPERATIONS: tuple[type, ...] = (
    workers.FilterByProject,
    workers.ReadTask,
    workers.RemoveTask,
    *stack_plans.STACK_OPERATIONS.values(),
)
"""The requests that such a worker does not know."""


class _Header(Struct):
    type: str = ""
    version: int = 1


class _Start(Struct):
    uid: str
    run: dict[str, Any]
    spec: dict[str, Any]
    root: str | None


class _Report(Struct):
    uid: str
    serial: int
    run: Run
    refusal: str | None = None


def split_run(run: dict[str, Any], spec: dict[str, Any]) -> tuple[LaunchSpec, ProcessState, bytes]:
    """What version 2 has in place of a Run and its RunSpec: the launch spec, the state, and the backup."""
    launch_spec = wire.convert(spec | {"id": run.get("id"), "name": run.get("name")}, LaunchSpec)
    return launch_spec, wire.convert(run, ProcessState), wire.pack(run)


def unpack_any_notice(frame: bytes) -> workers.ToWorker:
    """Read what a broker of either version sends."""
    if wire.unpack(frame, _Header) != _Header("Start", version=1):
        return wire.unpack(frame, cast(type[workers.ToWorker], workers.ToWorker))
    old = wire.unpack(frame, _Start)
    spec, _, backup = split_run(old.run, old.spec)
    return workers.Start(old.uid, spec, old.root, backup)


def pack_report(report: workers.Report) -> bytes:
    """Write a report for a broker of version 1."""
    run = report.state.applied_to(wire.unpack(report.backup, Run))
    return wire.pack(_Report(report.uid, report.serial, run, report.refusal))


def unpack_any_report(frame: bytes) -> workers.Report:
    """Read what a worker of either version reports."""
    if wire.unpack(frame, _Header).version > 1:
        return wire.unpack(frame, workers.Report)
    old = wire.unpack(frame, _Report)
    state = wire.convert(wire.plain(old.run), ProcessState)
    return workers.Report(old.uid, old.serial, old.run.worker or "", state, wire.pack(old.run), old.refusal)

"""Passing a request on to its run's worker, and answering it here for a run that no worker has had yet."""

import asyncio
import time
from typing import Any

from msgspec import structs

from termbus_broker.catalog.runs import RunEntry
from termbus_broker.handlers.call import HANDLERS, Call
from termbus_broker.transport.worker_pool import unreachable_error
from termbus_contracts import wire
from termbus_contracts.errors import TermbusError
from termbus_contracts.fields import Done
from termbus_contracts.operations.catalog import AboutRun
from termbus_contracts.operations.commands import CommandList, ListCommands
from termbus_contracts.operations.output import (
    Cursor,
    GetScreen,
    GetSnapshot,
    ListRecords,
    Output,
    Read,
    RecordPage,
    ScreenText,
    Snapshot,
)
from termbus_contracts.operations.process import Held, Hold, Input, Release, Resize
from termbus_contracts.runs import Run
from termbus_runtime.requests import FORWARDED

_RESET_TERMINAL = b"\x1bc"


def forward(call: Call, request: AboutRun[Any]) -> object:
    """A request that has a `timeout` also spends it waiting for a queued run to start."""
    entry = call.broker.registry.get(request.id)
    if isinstance(request, Input):
        entry.typed_at = time.monotonic()
    if request.duration == "timeout" and (not _has_left_the_queue(entry) or entry.waiting_requests):
        if call.broker.dispatcher.lacks_worker(entry):
            raise unreachable_error(f"the worker for run {request.id}")
        entry.waiting_requests += 1
        return _forward_once_started(call, entry, request)
    return _forward_now(call, entry, request)


@HANDLERS.register(Resize)
def resize(call: Call, request: Resize) -> object:
    broker = call.broker
    broker.admission.check_size(request.cols, request.rows)
    entry = broker.registry.get(request.id)
    if _has_left_the_queue(entry):
        return _forward_now(call, entry, request)
    if entry.run.pty:
        broker.registry.change(entry, structs.replace(entry.run, cols=request.cols, rows=request.rows))
        broker.db.commit()
    return Done()


@HANDLERS.register(Release)
def release(call: Call, request: Release) -> object:
    entry = call.broker.registry.get(request.id)
    return Done() if entry.run.ended else _forward_now(call, entry, request)


def _has_left_the_queue(entry: RunEntry) -> bool:
    return bool(entry.instance) or entry.run.ended


async def _forward_once_started(call: Call, entry: RunEntry, request: AboutRun[Any]) -> object:
    turn = entry.start_lock = entry.start_lock or asyncio.Lock()
    try:
        async with asyncio.timeout(None if _has_left_the_queue(entry) else request.timeout), turn:  # type: ignore[attr-defined]
            await call.broker.registry.until(entry, lambda: _has_left_the_queue(entry))
            return _forward_now(call, entry, request)
    except TimeoutError:
        code = "BUSY" if isinstance(request, Input) else "TIMEOUT"
    finally:
        entry.waiting_requests -= 1
    raise TermbusError(code, f"run {request.id} is still queued")


def _forward_now(call: Call, entry: RunEntry, request: AboutRun[Any]) -> object:
    run = entry.run
    if run.worker is None:
        return _answer_without_worker(run, request)
    frames = [call.frame, entry.uid.encode(), wire.pack(run) if run.ended else b""]
    call.broker.pool.forward(run.worker, frames, call.ref, call.reply)
    return FORWARDED


def _answer_without_worker(run: Run, request: AboutRun[Any]) -> object:
    match request:
        case Read():
            return Output(0, 0, 0, False, [])
        case ListRecords():
            return RecordPage([], 0, 0)
        case ListCommands():
            return CommandList([])
        case GetSnapshot() if run.cols and run.rows:
            return Snapshot(0, run.cols, run.rows, _RESET_TERMINAL)
        case GetScreen() if run.cols and run.rows:
            return ScreenText("", Cursor(0, 0), run.cols, run.rows, 0, False)
        case Hold():
            return Held()
        case Release():
            return Done()
    state = f"ended {run.status} without starting" if run.ended else "is still queued"
    raise TermbusError("CONFLICT", f"run {run.id} {state}")

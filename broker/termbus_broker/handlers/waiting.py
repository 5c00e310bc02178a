"""Requests that wait for a run, or say that its call for attention has been seen."""

import asyncio
import time
from collections.abc import Awaitable

from msgspec import structs

from termbus_broker.catalog.runs import RunEntry
from termbus_broker.handlers.call import HANDLERS, Call
from termbus_broker.state import BrokerState
from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.catalog import MarkSeen, Wait, WaitAny
from termbus_contracts.runs import Run
from termbus_contracts.workers import GetSubstate

# A worker that takes longer than this to confirm a substate is taken at its last report.
_CONFIRM_SECONDS = 2.0


@HANDLERS.register(Wait)
def wait(call: Call, request: Wait) -> Run | Awaitable[Run]:
    entry = call.broker.registry.get(request.id)
    return entry.run if entry.run.ended else _wait_for_live(call.broker, entry, request)


async def _wait_for_live(broker: BrokerState, entry: RunEntry, request: Wait) -> Run:
    if run := await _first(broker, [entry], request.until, request.timeout):
        return run
    state = entry.run.status if request.until == "ended" else f"not {request.until}"
    raise TermbusError("TIMEOUT", f"run {request.id} is still {state} after {request.timeout:g} s")


@HANDLERS.register(WaitAny)
async def wait_any(call: Call, request: WaitAny) -> Run:
    entries = [call.broker.registry.get(id) for id in dict.fromkeys(request.ids)]
    if run := await _first(call.broker, entries, request.until, request.timeout):
        return run
    raise TermbusError("TIMEOUT", f"none of the runs is {request.until} after {request.timeout:g} s")


@HANDLERS.register(MarkSeen)
def mark_seen(call: Call, request: MarkSeen) -> Run:
    entry = call.broker.registry.get(request.id)
    attention = entry.run.attention
    if attention and not attention.seen and (request.count is None or request.count >= attention.count):
        call.broker.registry.change(entry, structs.replace(entry.run, attention=structs.replace(attention, seen=True)))
        call.broker.db.commit()
    return entry.run


async def _first(broker: BrokerState, entries: list[RunEntry], until: str, timeout: float | None) -> Run | None:
    """None if `timeout` comes first."""
    started = time.monotonic()
    outdated: dict[RunEntry, int] = {}
    """The revision at which a run's worker had left that substate already."""

    def arrived() -> list[RunEntry]:
        return [
            entry
            for entry in entries
            if entry.run.ended
            or entry.run.removed
            or (entry.run.substate == until and entry.run.revision != outdated.get(entry))
        ]

    while await broker.registry.until_any(entries, arrived, timeout and started + timeout - time.monotonic()):
        entry = min(arrived(), key=lambda entry: entry.run.ended_at or entry.run.substate_since or 0)
        run = entry.run
        if run.ended or run.removed or await _worker_agrees(broker, entry):
            return run
        outdated[entry] = run.revision
    return None


async def _worker_agrees(broker: BrokerState, entry: RunEntry) -> bool:
    """Input that has just been acknowledged may have ended the substate, with the report of that still on its way."""
    substate = entry.run.substate
    try:
        async with asyncio.timeout(_CONFIRM_SECONDS):
            return (await broker.pool.ask(entry.run.worker or "", GetSubstate(), entry.uid)).substate == substate
    except (TermbusError, TimeoutError):
        return True

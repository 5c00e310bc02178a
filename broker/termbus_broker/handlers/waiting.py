"""Requests that wait for a run, or say that its call for attention has been seen."""

import asyncio

from msgspec import structs

from termbus_broker.catalog.runs import RunEntry
from termbus_broker.handlers.call import HANDLERS, Call
from termbus_broker.state import BrokerState
from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.catalog import MarkSeen, Wait
from termbus_contracts.runs import Run
from termbus_contracts.workers import GetSubstate

# A worker that takes longer than this to confirm a substate is taken at its last report.
_CONFIRM_SECONDS = 2.0


@HANDLERS.register(Wait)
async def wait(call: Call, request: Wait) -> Run:
    registry, loop = call.broker.registry, asyncio.get_running_loop()
    entry, started, outdated = registry.get(request.id), loop.time(), -1

    def has_come() -> bool:
        return entry.run.ended or (entry.run.substate == request.until and entry.run.revision > outdated)

    while await registry.until(entry, has_come, request.timeout and started + request.timeout - loop.time()):
        run = entry.run
        if run.ended or run.removed or await _worker_agrees(call.broker, entry):
            return run
        outdated = run.revision
    state = entry.run.status if request.until == "ended" else f"not {request.until}"
    raise TermbusError("TIMEOUT", f"run {request.id} is still {state} after {request.timeout:g} s")


@HANDLERS.register(MarkSeen)
def mark_seen(call: Call, request: MarkSeen) -> Run:
    entry = call.broker.registry.get(request.id)
    attention = entry.run.attention
    if attention and not attention.seen and (request.count is None or request.count >= attention.count):
        call.broker.registry.change(entry, structs.replace(entry.run, attention=structs.replace(attention, seen=True)))
        call.broker.db.commit()
    return entry.run


async def _worker_agrees(broker: BrokerState, entry: RunEntry) -> bool:
    """Input that has just been acknowledged may have ended the substate, with the report of that still on its way."""
    substate = entry.run.substate
    try:
        async with asyncio.timeout(_CONFIRM_SECONDS):
            return (await broker.pool.ask(entry.run.worker or "", GetSubstate(), entry.uid)).substate == substate
    except (TermbusError, TimeoutError):
        return True

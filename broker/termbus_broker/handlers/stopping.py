"""Stopping runs, for each request that does so. A task and its steps are stopped as one."""

import asyncio

from termbus_broker.catalog.runs import RunEntry
from termbus_broker.state import BrokerState
from termbus_broker.transport.worker_pool import unreachable_error
from termbus_contracts.errors import TermbusError
from termbus_contracts.fields import Signal
from termbus_contracts.operations.catalog import Stop
from termbus_contracts.runs import Run

# A worker answers a stop after it has sent the final report, which is repeated until it arrives.
_REPORT_SECONDS = 5.0


async def stop_run(broker: BrokerState, entry: RunEntry, first_signal: Signal | None = None) -> Run:
    """A task that has been skipped can still have steps running beside the one that failed, and those end too."""
    await stop_all(broker, [*broker.registry.live_steps(entry), entry], "stopped on request", first_signal)
    return entry.run


async def stop_all(
    broker: BrokerState, entries: list[RunEntry], message: str, first_signal: Signal | None = None
) -> None:
    """The queued runs end first, so that none starts because a running one exits well when it is told to stop."""
    for entry in entries:
        broker.stacks.disarm(entry.run)
    stop_queued(broker, entries, "stop", message)
    stops = [_stop_at_worker(broker, entry, first_signal) for entry in entries]
    for outcome in await asyncio.gather(*stops, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome


def stop_queued(broker: BrokerState, entries: list[RunEntry], reason: str, message: str) -> None:
    """Stop those that no worker has yet. The newest go first, or they would be `skipped` as an earlier one ends."""
    for entry in reversed(entries):
        if not entry.instance and not entry.run.ended:
            broker.dispatcher.end(entry, "stopped", reason, message)
    broker.dispatcher.advance()


async def _stop_at_worker(broker: BrokerState, entry: RunEntry, first_signal: Signal | None) -> None:
    if entry.run.ended or not (worker := entry.run.worker):
        return
    if not broker.pool.is_reachable(worker):
        remedy = f"try again or, if it is gone for good, run `termbus worker forget {worker}`"
        raise TermbusError("UNAVAILABLE", f"{worker} is out of reach: {remedy}")
    await broker.pool.ask(worker, Stop(entry.run.id, first_signal), entry.uid)
    if not await broker.registry.until(entry, lambda: entry.run.ended, _REPORT_SECONDS):
        raise unreachable_error(worker)

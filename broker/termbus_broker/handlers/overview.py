"""Requests about many runs, or about termbus as a whole."""

import asyncio
from collections.abc import Awaitable, Iterator
from importlib.metadata import version

from msgspec import structs

from termbus_broker.handlers.call import HANDLERS, Call
from termbus_broker.transport.worker_pool import unreachable_error
from termbus_contracts.errors import TermbusError
from termbus_contracts.operations import FEATURES
from termbus_contracts.operations.catalog import (
    ActivityPage,
    BusStatus,
    GetStatus,
    ListActivity,
    ListRuns,
    RunPage,
)
from termbus_contracts.operations.process import GetUsage, Kill, NamedProcess, ProcessList, RunUsage, UsageList

# Read at start, since an upgrade changes what is installed and not what is running.
_VERSION = version("termbus")


@HANDLERS.register(ListRuns)
def list_runs(call: Call, request: ListRuns) -> RunPage | Awaitable[RunPage]:
    """The first step is taken at once, so that a large page counts against its client's share of the broker's time."""
    steps = call.broker.registry.search(request)
    return next(steps) or _finish_search(steps)


async def _finish_search(steps: Iterator[RunPage | None]) -> RunPage:
    """Keystrokes go in between the steps."""
    while (page := next(steps)) is None:  # noqa: ASYNC110
        await asyncio.sleep(0)
    return page


@HANDLERS.register(ListActivity)
def activity(call: Call, request: ListActivity) -> ActivityPage:
    return call.broker.activity.page(request)


@HANDLERS.register(GetStatus)
def status(call: Call, request: GetStatus) -> BusStatus:
    broker = call.broker
    queue, pool = broker.dispatcher.queue, broker.pool
    return BusStatus(
        _VERSION,
        running=queue.active,
        queued=queue.waiting,
        workers=broker.dispatcher.worker_statuses(),
        problems=[*broker.problems.current(), *pool.problems(), *broker.notifier.problems()],
        features=list(FEATURES),
    )


@HANDLERS.register(GetUsage)
async def usage(call: Call, request: GetUsage) -> UsageList:
    pool = call.broker.pool
    answered: set[str] = set()

    async def of(worker: str) -> list[RunUsage]:
        try:
            answer = await pool.ask(worker, request)
        except TermbusError:
            return []
        answered.add(worker)
        return answer.usage

    answers = await asyncio.gather(*(of(worker.name) for worker in pool.reachable()))
    running = filter(None, map(call.broker.registry.running, request.ids))
    unknown = [run.id for run in running if run.worker not in answered]
    return UsageList([usage for answer in answers for usage in answer], unknown)


@HANDLERS.register(Kill)
async def kill(call: Call, request: Kill) -> ProcessList:
    pool = call.broker.pool
    # Each worker goes through its own runs first, so that every process that has a run is listed with it.
    asks = [(worker.name, structs.replace(request, everywhere=False)) for worker in pool.reachable()]
    if request.everywhere:
        asks.append((pool.any("taskworker"), request))
    found: list[NamedProcess] = []
    for worker, ask in asks:
        seen = {process.pid for process in found} if ask.everywhere else set()
        found += [process for process in (await pool.ask(worker, ask)).processes if process.pid not in seen]
    if not found:
        # "There is no such process" would be a guess while a worker that has runs could not be asked.
        for worker_status in call.broker.dispatcher.worker_statuses():
            if worker_status.runs and worker_status.name not in dict(asks):
                raise unreachable_error(worker_status.name)
    return ProcessList(found)

"""`grep`: going through the runs, newest first, a batch at a time.

Each worker is asked once for its part of a batch, and answers within a moment, finished or not. The reply ends at the
newest run that is unfinished. The cursor holds all the state, so a client that leaves has nothing to cancel.
"""

import asyncio
from collections import defaultdict

import msgspec
from msgspec import Struct, structs

from termbus_broker.catalog.runs import RunEntry
from termbus_broker.handlers.call import HANDLERS, Call
from termbus_broker.transport.worker_pool import WorkerPool
from termbus_contracts.errors import TermbusError
from termbus_contracts.fields import Count
from termbus_contracts.log_search import SearchedRun, SearchLogs, SearchPosition, SearchResult
from termbus_contracts.operations.output import Grep, GrepPage, Unsearched

# Reading this many runs from the catalog holds the loop for about 2 ms.
_BATCH_RUNS = 500


class _Cursor(Struct, array_like=True):
    seq: Count = 2**53
    """The newest run that is left."""
    position: SearchPosition | None = None


@HANDLERS.register(Grep)
async def grep(call: Call, request: Grep) -> GrepPage:
    registry, pool = call.broker.registry, call.broker.pool
    cursor = _decode(request.cursor)
    for id in request.ids if request.cursor is None else ():
        registry.get(id)
    # A long log is searched alone, since what is found in older runs would be thrown away until it is finished.
    batch, more = registry.table.up_to(cursor.seq, request.ids, 1 if cursor.position else _BATCH_RUNS)
    by_worker = _by_worker(batch, request, cursor)
    query = structs.replace(request, ids=[], cursor=None)
    if not by_worker and request.cursor is None:
        # Only a worker compiles a pattern, and a bad one is an error even where there is nothing to search.
        by_worker = {worker.name: [] for worker in pool.reachable()[:1]}
    answers = await asyncio.gather(*(_ask(pool, name, SearchLogs(query, runs)) for name, runs in by_worker.items()))

    seqs = {entry.run.id: entry.seq for entry in batch}
    results = [answer for answer in answers if isinstance(answer, SearchResult)]
    stops = [_Cursor(seqs[run.id], run.position) for result in results if (run := result.stopped_at)]
    following = max(stops, key=lambda stop: stop.seq, default=_Cursor(batch[-1].seq - 1) if more else None)
    # Of the run at the cursor, its worker has given only what lies before the cursor's position.
    done = {id for id, seq in seqs.items() if following is None or seq >= following.seq}
    matches = sorted((it for result in results for it in result.matches if it.id in done), key=lambda it: -seqs[it.id])
    unsearched = []
    for runs, answer in zip(by_worker.values(), answers, strict=True):
        if isinstance(answer, str):
            ids, cause = [run.id for run in runs], answer
        else:
            ids, cause = list(dict.fromkeys(answer.damaged)), "the log is damaged, or cannot be read"
        if ids := [id for id in ids if id in done]:
            unsearched.append(Unsearched(ids, cause))
    return GrepPage(matches, unsearched, msgspec.json.encode(following).decode() if following else None)


def _decode(cursor: str | None) -> _Cursor:
    try:
        return _Cursor() if cursor is None else msgspec.json.decode(cursor, type=_Cursor)
    except (msgspec.DecodeError, UnicodeError):
        raise TermbusError("INVALID", "`cursor` is not one that `grep` gave") from None


def _by_worker(batch: list[RunEntry], request: Grep, cursor: _Cursor) -> dict[str, list[SearchedRun]]:
    """The runs that may have output to search."""
    found = defaultdict(list)
    for entry in batch:
        run = entry.run
        if run.worker and not (run.ended_at and request.since_time and run.ended_at < request.since_time):
            position = cursor.position if entry.seq == cursor.seq else None
            found[run.worker].append(SearchedRun(entry.uid, run.id, run.name, position))
    return found


async def _ask(pool: WorkerPool, worker: str, request: SearchLogs) -> SearchResult | str:
    """The result, or why there is none. For a worker that may be back at once, UNAVAILABLE has the client ask again."""
    if pool.is_reachable(worker) and pool.workers[worker].outdated:
        return f"{worker} runs an older termbus: run `termbus restart` on its machine"
    try:
        return await pool.ask(worker, request)
    except TermbusError as error:
        if error.code != "UNAVAILABLE" or pool.may_be_restarting(worker):
            raise
        return error.message

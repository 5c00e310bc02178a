"""Every run's changes as one stream of Server-Sent Events, each a `run`. An event's id is the highest revision so far.

A stream begins with the live runs. Whenever events may have been missed, as after a reconnection or for a slow reader,
it sends those among the live and the newest runs that have changed since.
"""

import asyncio
import math
import re

from aiohttp import hdrs, web

from termbus_contracts import events, page, wire
from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.catalog import Get, ListRuns
from termbus_contracts.runs import Run
from termbus_gateway.context import context_of
from termbus_gateway.outbox import Outbox
from termbus_gateway.server_events import last_event_id, open_event_stream, send_event
from termbus_gateway.streaming import keep_alive

_PAGE_SIZE = 1000
_EVENT_ID = re.compile(r"([0-9]{1,18})(?:\.[0-9a-f]+)?")


async def serve(request: web.Request) -> web.StreamResponse:
    last, bus = last_event_id(request), context_of(request).bus
    if last and not _EVENT_ID.fullmatch(last):
        raise TermbusError("INVALID", f"{hdrs.LAST_EVENT_ID} is not the id of one of this stream's events")
    outbox, wake = Outbox(), asyncio.Event()

    def on_run(body: bytes) -> None:
        outbox.on_run(wire.unpack(body, Run))
        wake.set()

    def on_beat(body: bytes) -> None:
        outbox.on_revision(wire.unpack(body, events.Beat).revision)
        wake.set()

    response = await open_event_stream(request)
    stream = _RunStream(request, response, int(last.partition(".")[0]) if last else None)
    with bus.listen(events.RUNS, on_run), bus.listen(events.BEAT, on_beat):
        async with keep_alive(lambda: response.write(b":\n\n")):
            while True:
                wake.clear()
                while message := outbox.take():
                    await (stream.send(message.run) if isinstance(message, page.RunChanged) else stream.catch_up())
                await wake.wait()
    return response


class _RunStream:
    def __init__(self, request: web.Request, response: web.StreamResponse, since: int | None) -> None:
        self._request = request
        self._response = response
        self._bus = context_of(request).bus
        self._since = since
        """The revision up to which the client had everything, when the stream began or last caught up."""
        self._newest = since or 0
        self._live: set[str] = set()
        self._sent: dict[tuple[str, float], int] = {}
        """The revision last sent, of the runs that were sent most recently."""

    async def send(self, run: Run) -> None:
        key = run.id, run.created_at
        if run.revision <= self._sent.get(key, 0):
            return
        self._sent.pop(key, None)
        self._sent[key] = run.revision
        if len(self._sent) > len(self._live) + 2 * _PAGE_SIZE:
            del self._sent[next(iter(self._sent))]
        (self._live.discard if run.ended or run.removed else self._live.add)(run.id)
        self._newest = max(self._newest, run.revision)
        await send_event(self._request, self._response, "run", run, str(self._newest))

    async def catch_up(self) -> None:
        newest = (await self._bus.call(ListRuns(limit=_PAGE_SIZE), retry=math.inf)).runs
        request = ListRuns(["queued", "running"], limit=_PAGE_SIZE)
        live = (listed := await self._bus.call(request, retry=math.inf)).runs
        while listed.cursor:
            request.cursor = listed.cursor
            live += (listed := await self._bus.call(request, retry=math.inf)).runs
        gone = [run for id in self._live - {run.id for run in live} if (run := await self._get(id))]
        changed = [] if self._since is None else [run for run in newest if run.revision > self._since]
        for run in sorted([*live, *gone, *changed], key=lambda run: run.revision):
            await self.send(run)
        self._since = self._newest = max([self._newest, *(run.revision for run in newest)])
        await send_event(self._request, self._response, "ready", {}, str(self._newest))

    async def _get(self, id: str) -> Run | None:
        try:
            return await self._bus.call(Get(id), retry=math.inf)
        except TermbusError:
            self._live.discard(id)
            return None

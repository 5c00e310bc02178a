"""A run as Server-Sent Events: `output`, `gap`, `record` and `status`. A client can resume from any event's id."""

import math
import re
from dataclasses import dataclass

from aiohttp import hdrs, web

from termbus._bus.async_follower import AsyncFollower
from termbus._bus.reassembly import Gap
from termbus_contracts.errors import TermbusError
from termbus_contracts.events import Chunk
from termbus_contracts.operations.catalog import Get
from termbus_contracts.operations.output import ListRecords
from termbus_contracts.runs import Run
from termbus_gateway.context import context_of
from termbus_gateway.json_api import to_json
from termbus_gateway.streaming import keep_alive

_HEADERS = {hdrs.CONTENT_TYPE: "text/event-stream", "X-Accel-Buffering": "no"}
# A client that is disconnected loses the event that it was reading. Small events let a slow one make progress.
_EVENT_BYTES = 32 << 10
_EVENT_ID = re.compile(r"([0-9]{1,15})-([0-9]{1,15})-([0-9]{1,15})(-end)?(?:\.[0-9a-f]+)?")


@dataclass
class EventCursor:
    """How much of a run a client has been sent. As a string, it is an event's id."""

    created_ms: int
    """When the run was created, which tells it apart from a later run with the same id."""
    offset: int = 0
    records: int = 0
    ended: bool = False

    def __str__(self) -> str:
        return f"{self.created_ms}-{self.offset}-{self.records}{'-end' if self.ended else ''}"


async def serve(request: web.Request) -> web.StreamResponse:
    # An EventSource gives up for good on an error status, so one that is resuming waits for a broker that is away.
    retry = math.inf if hdrs.LAST_EVENT_ID in request.headers else None
    run = await context_of(request).bus.call(Get(request.match_info["id"]), retry=retry)
    cursor = _starting_cursor(request, run)
    if cursor.ended:
        # An EventSource reconnects whenever a stream ends, until it gets a 204.
        return web.Response(status=204)
    response = await open_event_stream(request)
    async with keep_alive(lambda: response.write(b":\n\n")):
        await _EventStream(request, response, cursor).stream(run)
    return response


async def open_event_stream(request: web.Request) -> web.StreamResponse:
    response = web.StreamResponse(headers=_HEADERS)
    await response.prepare(request)
    return response


def last_event_id(request: web.Request) -> str | None:
    return request.headers.get(hdrs.LAST_EVENT_ID) or request.query.get("last_event_id")


async def send_event(request: web.Request, response: web.StreamResponse, event: str, body: object, id: str) -> None:
    if ticket := request.query.get("ticket"):
        id = context_of(request).credentials.sign_event_id(id, ticket, request.path)
    await response.write(f"id: {id}\nevent: {event}\ndata: {to_json(body)}\n\n".encode())


def _starting_cursor(request: web.Request, run: Run) -> EventCursor:
    created_ms = round(run.created_at * 1000)
    if not (last := last_event_id(request)):
        return EventCursor(created_ms)
    if not (found := _EVENT_ID.fullmatch(last)) or int(found[1]) != created_ms:
        raise TermbusError("INVALID", "Last-Event-ID is not the id of one of this run's events")
    return EventCursor(created_ms, int(found[2]), int(found[3]), bool(found[4]))


class _EventStream:
    def __init__(self, request: web.Request, response: web.StreamResponse, cursor: EventCursor) -> None:
        self._bus = context_of(request).bus
        self._request = request
        self._response = response
        self._cursor = cursor

    async def stream(self, run: Run) -> None:
        with AsyncFollower(self._bus, run, self._cursor.offset, math.inf) as follower:
            if not run.ended:
                await self._send_records_and_status(run)
            async for item in follower:
                if isinstance(item, Run):
                    await self._send_records_and_status(item)
                elif isinstance(item, Gap):
                    self._cursor.offset = item.end
                    await self._send("gap", item)
                else:
                    for start in range(0, len(item.data), _EVENT_BYTES):
                        part = Chunk(item.offset + start, item.stream, item.data[start : start + _EVENT_BYTES])
                        self._cursor.offset = part.end
                        await self._send("output", part)

    async def _send_records_and_status(self, run: Run) -> None:
        cursor = self._cursor
        while cursor.records < run.record_count:
            page = await self._bus.call(ListRecords(run.id, cursor.records), retry=math.inf)
            if not page.records:
                break
            for record in page.records:
                cursor.records += 1
                await self._send("record", record)
        cursor.ended = run.ended
        await self._send("status", run)

    async def _send(self, event: str, body: object) -> None:
        await send_event(self._request, self._response, event, body, str(self._cursor))

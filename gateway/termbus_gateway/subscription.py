"""Sends one run's output to one page, as fast as the page acknowledges it. pacing.py has the rules."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable

from termbus._bus.async_bus import AsyncBus
from termbus._bus.async_follower import AsyncFollower
from termbus._bus.reassembly import Gap, Reassembly
from termbus_contracts import page
from termbus_contracts.config import KIB
from termbus_contracts.events import Chunk
from termbus_contracts.operations.catalog import Get
from termbus_contracts.operations.output import GetSnapshot, Read
from termbus_contracts.runs import Run
from termbus_gateway.pacing import PIPE_TAIL_BYTES, Pacing

# Smaller than the flow-control window, so that the next message is on its way while the page parses this one.
_MESSAGE_BYTES = 64 * KIB

Send = Callable[[page.GatewayMessage], Awaitable[None]]


class OutputSubscription:
    _state: Reassembly

    def __init__(
        self, bus: AsyncBus, id: str, request: page.WatchOutput, send: Send, on_run_started: Callable[[], None]
    ) -> None:
        self.number = request.view
        self._bus = bus
        self._id = id
        self._request = request
        self._topic = request.topic
        self._send = send
        self._on_run_started = on_run_started
        self._pacing = Pacing(pty=True)
        self._acknowledged = asyncio.Event()
        self._size: tuple[int | None, int | None] = (None, None)
        self._snapshot_offset = 0
        self._live_from = 0

    def acknowledge(self, count: int) -> None:
        self._pacing.acknowledged(count)
        self._acknowledged.set()

    async def stream(self) -> None:
        run = await self._bus.call(Get(self._id), retry=math.inf)
        self._pacing = Pacing(pty=run.pty)
        with AsyncFollower(self._bus, run, retry=math.inf) as follower:
            state = self._state = follower.state
            await self._begin(run)
            queued = run.status == "queued"
            while not state.finished:
                await self._wait_for_window()
                if self._pacing.should_skip(state.offset, state.end, time.monotonic()):
                    await self._skip_ahead()
                    continue
                item = await anext(follower)
                if isinstance(item, Chunk):
                    await self._send_output(item)
                elif isinstance(item, Gap):
                    await (self._skip_ahead() if run.pty else self._send_skipped(item.offset, item.end))
                else:
                    await self._send_size(item)
                    if queued and item.status == "running":
                        queued = False
                        self._on_run_started()
            await self._send(page.OutputEnded(self._topic, self.number, state.run))

    async def _begin(self, run: Run) -> None:
        """Resume from the page's offset if it gave a valid one. Otherwise a PTY starts with a snapshot, pipes at 0."""
        offset = self._request.offset
        if offset is None and run.pty:
            await self._skip_ahead()
            return
        self._state.add_read(await self._bus.call(Read(self._id, 0, 0), retry=math.inf))
        self._live_from = self._state.end
        if offset is not None and offset <= self._state.end:
            self._state.skip_to(offset)
            await self._send_size(run)
        elif run.pty:
            await self._skip_ahead()

    async def _wait_for_window(self) -> None:
        while not self._pacing.window_open:
            self._acknowledged.clear()
            await self._acknowledged.wait()

    async def _send_output(self, chunk: Chunk) -> None:
        for start in range(0, len(chunk.data), _MESSAGE_BYTES):
            await self._wait_for_window()
            # A chunk read from the log can be large, so check within it too whether the page should skip ahead.
            if start and self._pacing.should_skip(chunk.offset + start, self._state.end, time.monotonic()):
                await self._skip_ahead(chunk.offset + start)
                return
            data = chunk.data[start : start + _MESSAGE_BYTES]
            self._pacing.sent(len(data))
            offset = chunk.offset + start
            replayed = offset < self._live_from
            await self._send(page.OutputData(self._topic, self.number, offset, chunk.stream, data, replayed))

    async def _send_size(self, run: Run) -> None:
        if (
            not run.cols
            or not run.rows
            or (run.cols, run.rows) == self._size
            or run.size_offset < self._snapshot_offset
        ):
            return
        # The size can be sent alone if it took effect exactly at the page's offset, or before the offset at which the
        # page resumed. Otherwise some output was written for a size that the page does not have: it needs a snapshot.
        if run.size_offset == self._state.offset or (
            self._size == (None, None) and run.size_offset < self._state.offset
        ):
            self._size = run.cols, run.rows
            await self._send(page.SizeChanged(self._topic, self.number, run.cols, run.rows))
        else:
            await self._skip_ahead()

    async def _skip_ahead(self, sent_to: int | None = None) -> None:
        """Skip to a snapshot, or to the newest output of a piped run. `sent_to` is for a partly sent chunk."""
        state = self._state
        if state.run.pty:
            snapshot = await self._bus.call(GetSnapshot(self._id), retry=math.inf)
            state.skip_to(snapshot.offset)
            self._size, self._snapshot_offset = (snapshot.cols, snapshot.rows), snapshot.offset
            self._pacing.sent(len(snapshot.data))
            await self._send(page.ScreenReset(self._topic, self.number, snapshot.offset, *self._size, snapshot.data))
        else:
            await self._send_skipped(
                state.offset if sent_to is None else sent_to, max(state.end - PIPE_TAIL_BYTES, state.offset)
            )
        self._pacing.skipped(time.monotonic())

    async def _send_skipped(self, start: int, end: int) -> None:
        self._state.skip_to(end)
        await self._send(page.OutputSkipped(self._topic, self.number, end, end - start))

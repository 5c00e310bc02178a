"""The WebSocket that carries all of a page's output, input and updates. termbus_contracts.page has its messages."""

import asyncio
import itertools
import os
import re
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any, cast

from aiohttp import WSMsgType, web

from termbus_contracts import events, page, untrusted, wire
from termbus_contracts.errors import TermbusError, printable
from termbus_contracts.operations.process import Resize
from termbus_contracts.runs import Run
from termbus_gateway.context import GatewayContext, context_of
from termbus_gateway.outbox import Outbox
from termbus_gateway.request_queue import RequestQueue
from termbus_gateway.streaming import keep_alive, open_socket
from termbus_gateway.subscription import OutputSubscription

_TOPIC = re.compile(r"(?:term|task):([A-Za-z0-9._-]{1,64}):(?:data|output|input)")
# How many runs one socket may watch, and may have sizes or requests for: as many as can be live by default.
_MAX_RUNS = 2000
# aiohttp gives frames that have arrived without ever yielding to the loop, so that is done after this many.
_FRAMES_PER_TURN = 64


async def serve(request: web.Request) -> web.StreamResponse:
    socket = await open_socket(request)
    async with keep_alive(socket.ping), asyncio.TaskGroup() as tasks:
        await _PageConnection(context_of(request), socket, tasks).serve()
    return socket


class _PageConnection:
    def __init__(self, context: GatewayContext, socket: web.WebSocketResponse, tasks: asyncio.TaskGroup) -> None:
        self._context = context
        self._socket = socket
        self._tasks = tasks
        self._viewer = f"page-{os.urandom(8).hex()}"
        self._subscriptions: dict[str, tuple[OutputSubscription, asyncio.Task[None]]] = {}
        self._queues: dict[str, RequestQueue] = {}
        self._outbox = Outbox()
        self._wake = asyncio.Event()

    async def serve(self) -> None:
        with ExitStack() as cleanup:
            cleanup.callback(self._release_all)
            cleanup.callback(self._tasks.create_task(self._drain_outbox()).cancel)
            self._listen(cleanup, events.RUNS, Run, self._outbox.on_run)
            self._listen(cleanup, events.ACTIVITY, events.Activity, self._outbox.on_activity)
            self._listen(cleanup, events.BEAT, events.Beat, self._outbox.on_beat)
            cleanup.enter_context(self._context.bus.listen(events.STACKS, self._on_stack))
            frames = itertools.count(1)
            async for frame in self._socket:
                if frame.type != WSMsgType.ERROR:
                    self._on_frame(frame.data)
                if not next(frames) % _FRAMES_PER_TURN:
                    await asyncio.sleep(0)

    def _listen(self, cleanup: ExitStack, topic: str, shape: type[Any], handle: Callable[[Any], None]) -> None:
        def on_event(body: bytes) -> None:
            handle(wire.unpack(body, shape))
            self._wake.set()

        cleanup.enter_context(self._context.bus.listen(topic, on_event))

    def _on_stack(self, body: bytes) -> None:
        self._enqueue("stacks", page.StacksChanged())

    async def _drain_outbox(self) -> None:
        while True:
            self._wake.clear()
            while message := self._outbox.take():
                await self._send(message)
            await self._wake.wait()

    async def _send(self, message: page.GatewayMessage) -> None:
        await self._socket.send_bytes(wire.pack(message))

    def _enqueue(self, key: object, message: page.GatewayMessage) -> None:
        self._outbox.put(key, message)
        self._wake.set()

    def _enqueue_error(self, about: str | None, topic: str | None, error: TermbusError) -> None:
        self._enqueue((about, topic), page.PageError(about, topic and printable(topic), error.code, error.message))

    def _on_frame(self, data: bytes | str) -> None:
        message = None
        try:
            if isinstance(data, str):
                raise TermbusError("INVALID", "this socket takes binary frames, each one msgpack map")
            shape = cast(type[page.PageMessage], page.PageMessage)
            self._on_message(message := wire.validate(untrusted.unpack(data), shape, "the message"))
        except TermbusError as error:
            about = str(message.__struct_config__.tag) if message else None
            self._enqueue_error(about, getattr(message, "topic", None), error)

    def _on_message(self, message: page.PageMessage) -> None:
        if isinstance(message, page.Ping):
            self._enqueue("pong", page.Pong())
            return
        if not (topic := _TOPIC.fullmatch(message.topic)):
            raise TermbusError("INVALID", f"{message.topic!r} is not a run's output or input topic")
        id = topic[1]
        match message:
            case page.PageInput():
                self._queue_for(id, message.topic).write(message.data, message.writer, message.offset)
            case page.Ack() if id in self._subscriptions and self._subscriptions[id][0].number == message.view:
                self._subscriptions[id][0].acknowledge(message.count)
            case page.PageResize():
                resize = Resize(id, message.cols, message.rows, self._viewer, message.theme)
                self._queue_for(id, message.topic).resize(resize)
            case page.WatchOutput():
                self._subscribe(id, message)
            case page.UnwatchOutput():
                self._unsubscribe(id)
                if queue := self._queues.get(id):
                    queue.release_size()

    def _queue_for(self, id: str, topic: str) -> RequestQueue:
        if id not in self._queues:
            if len(self._queues) >= _MAX_RUNS:
                self._queues = {id: queue for id, queue in self._queues.items() if not queue.idle}
            if len(self._queues) >= _MAX_RUNS:
                raise TermbusError("BUSY", f"one socket can size or type into at most {_MAX_RUNS} runs")
            prefix = topic.rpartition(":")[0]

            def on_error(op: str, error: TermbusError) -> None:
                output = "data" if prefix.startswith("term") else "output"
                self._enqueue_error(op, f"{prefix}:{'input' if op == 'input' else output}", error)

            def on_typed(writer: str, end: int) -> None:
                self._enqueue(("typed", id), page.InputTyped(f"{prefix}:input", writer, end))

            self._queues[id] = RequestQueue(self._context, id, self._viewer, on_error, on_typed)
        return self._queues[id]

    def _subscribe(self, id: str, message: page.WatchOutput) -> None:
        self._unsubscribe(id)
        if len(self._subscriptions) >= _MAX_RUNS:
            raise TermbusError("BUSY", f"one socket can watch at most {_MAX_RUNS} runs")
        subscription = OutputSubscription(
            self._context.bus, id, message, self._send, lambda: self._queue_for(id, message.topic).repeat_resize()
        )
        self._subscriptions[id] = subscription, self._tasks.create_task(self._stream(id, subscription, message.topic))

    async def _stream(self, id: str, subscription: OutputSubscription, topic: str) -> None:
        try:
            await subscription.stream()
        except TermbusError as error:
            self._enqueue_error("watch", topic, error)
        del self._subscriptions[id]

    def _unsubscribe(self, id: str) -> None:
        with suppress(KeyError):
            self._subscriptions.pop(id)[1].cancel()

    def _release_all(self) -> None:
        for id in list(self._subscriptions):
            self._unsubscribe(id)
        for queue in self._queues.values():
            queue.release_size()

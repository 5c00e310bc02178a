"""The page's one socket. Its messages are in termbus_contracts.page."""

import asyncio
import os
import re
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any, cast

from aiohttp import WSMsgType, web

from termbus_contracts import events, page, wire
from termbus_contracts.errors import TermbusError, printable
from termbus_contracts.operations.process import Resize
from termbus_contracts.runs import Run
from termbus_gateway.context import Context, context_of
from termbus_gateway.controls import Controls
from termbus_gateway.news import News
from termbus_gateway.streaming import kept_open, open_socket
from termbus_gateway.view import View

_TOPIC = re.compile(r"(?:term|task):([A-Za-z0-9._-]{1,64}):(?:data|output|input)")
_MAX_VIEWS = 2000


async def serve(request: web.Request) -> web.StreamResponse:
    socket = await open_socket(request)
    async with kept_open(socket.ping), asyncio.TaskGroup() as tasks:
        await _Session(context_of(request), socket, tasks).serve()
    return socket


class _Session:
    def __init__(self, context: Context, socket: web.WebSocketResponse, tasks: asyncio.TaskGroup) -> None:
        self._context = context
        self._socket = socket
        self._tasks = tasks
        self._viewer = f"page-{os.urandom(8).hex()}"
        self._views: dict[str, tuple[View, asyncio.Task[None]]] = {}
        self._controls: dict[str, Controls] = {}
        self._news = News()
        self._stirred = asyncio.Event()

    async def serve(self) -> None:
        with ExitStack() as cleanup:
            cleanup.callback(self._leave_all)
            cleanup.callback(self._tasks.create_task(self._tell_news()).cancel)
            self._hear(cleanup, events.RUNS, Run, self._news.hear_run)
            self._hear(cleanup, events.ACTIVITY, events.Activity, self._news.hear_activity)
            self._hear(cleanup, events.BEAT, events.Beat, self._news.hear_beat)
            async for frame in self._socket:
                if frame.type != WSMsgType.ERROR:
                    self._on_frame(frame.data)

    def _hear(self, cleanup: ExitStack, topic: str, shape: type[Any], hear: Callable[[Any], None]) -> None:
        def on_event(body: bytes) -> None:
            hear(wire.unpack(body, shape))
            self._stirred.set()

        cleanup.enter_context(self._context.bus.listen(topic, on_event))

    async def _tell_news(self) -> None:
        while True:
            self._stirred.clear()
            while message := self._news.take():
                await self._send(message)
            await self._stirred.wait()

    async def _send(self, message: page.GatewayMessage) -> None:
        await self._socket.send_bytes(wire.pack(message))

    def _say(self, about: object, message: page.GatewayMessage) -> None:
        self._news.add(about, message)
        self._stirred.set()

    def _refuse(self, about: str | None, topic: str | None, error: TermbusError) -> None:
        self._say((about, topic), page.Refused(about, topic and printable(topic), error.code, error.message))

    def _on_frame(self, data: bytes | str) -> None:
        message = None
        try:
            if isinstance(data, str):
                raise TermbusError("INVALID", "this socket takes binary frames, each one msgpack map")
            shape = cast(type[page.PageMessage], page.PageMessage)
            self._on_message(message := wire.validate(wire.unpack_untrusted(data), shape, "the message"))
        except TermbusError as error:
            about = str(message.__struct_config__.tag) if message else None
            self._refuse(about, getattr(message, "topic", None), error)

    def _on_message(self, message: page.PageMessage) -> None:
        if isinstance(message, page.Ping):
            self._say("pong", page.Pong())
            return
        if not (topic := _TOPIC.fullmatch(message.topic)):
            raise TermbusError("INVALID", f"{message.topic!r} is not a run's output or input topic")
        id = topic[1]
        match message:
            case page.Keys():
                self._controls_of(id, message.topic).type(message.data)
            case page.Ack() if id in self._views and self._views[id][0].number == message.view:
                self._views[id][0].acknowledge(message.count)
            case page.Fit():
                fit = Resize(id, message.cols, message.rows, self._viewer, message.theme)
                self._controls_of(id, message.topic).resize(fit)
            case page.Watch():
                self._watch(id, message)
            case page.Unwatch():
                self._stop_view(id)
                if controls := self._controls.get(id):
                    controls.leave()

    def _controls_of(self, id: str, topic: str) -> Controls:
        if id not in self._controls:
            self._controls = {id: controls for id, controls in self._controls.items() if not controls.idle}
            prefix = topic.rpartition(":")[0]

            def on_refusal(op: str, error: TermbusError) -> None:
                output = "data" if prefix.startswith("term") else "output"
                self._refuse(op, f"{prefix}:{'input' if op == 'input' else output}", error)

            self._controls[id] = Controls(self._context, id, self._viewer, on_refusal)
        return self._controls[id]

    def _watch(self, id: str, watch: page.Watch) -> None:
        self._stop_view(id)
        if len(self._views) >= _MAX_VIEWS:
            raise TermbusError("BUSY", f"one socket can watch at most {_MAX_VIEWS} runs")
        view = View(self._context.bus, id, watch, self._send, lambda: self._controls_of(id, watch.topic).resize_again())
        self._views[id] = view, self._tasks.create_task(self._show(id, view, watch.topic))

    async def _show(self, id: str, view: View, topic: str) -> None:
        try:
            await view.show()
        except TermbusError as error:
            self._refuse("watch", topic, error)
        del self._views[id]

    def _stop_view(self, id: str) -> None:
        with suppress(KeyError):
            self._views.pop(id)[1].cancel()

    def _leave_all(self) -> None:
        for id in list(self._views):
            self._stop_view(id)
        for controls in self._controls.values():
            controls.leave()

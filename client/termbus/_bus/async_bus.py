"""Requests and events on the bus, for asyncio. Any number of calls may be in flight, and they are sent in order."""

import asyncio
import itertools
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import TracebackType
from typing import Self

from termbus._bus import sockets
from termbus._bus.channel import Channel
from termbus._bus.connection import read_connection
from termbus._bus.home import Home
from termbus._bus.retry import RETRY_PAUSE_SECONDS, RETRY_SECONDS, RetryPolicy, broker_away
from termbus_contracts import wire
from termbus_contracts.config import Connection
from termbus_contracts.errors import TermbusError
from termbus_contracts.fields import R, Request, result_type

Listener = Callable[[bytes], None]

# A local connection takes about a millisecond, so the first tries come faster than later ones.
_FIRST_PAUSE_SECONDS = 0.001


class AsyncBus:
    def __init__(
        self, home: Home | None = None, retry: float = RETRY_SECONDS, connection: Connection | None = None
    ) -> None:
        """`retry` is how long a call goes on trying while a service is being replaced.

        A service passes `connection`, since it may start before the broker has written connection.json.
        """
        self.home = home or Home.find()
        where = connection or read_connection(self.home)
        self._retry = retry
        dealer, disconnects = sockets.open_dealer(where.control, where.curve)
        self._control = Channel(dealer, self._on_reply)
        self._disconnects = Channel(disconnects, self._on_disconnect)
        self._events = Channel(sockets.open_subscriber(where.subscribe, where.curve), self._on_event)
        self._refs = itertools.count(1)
        self._waiting: dict[int, asyncio.Future[wire.Reply | None]] = {}
        self._listeners: dict[bytes, list[Listener]] = {}
        self._disconnect_listeners: list[Callable[[], None]] = []
        self._reached = False

    async def call(self, request: Request[R], *, retry: float | None = None, key: str | None = None) -> R:
        """The request's result. With `retry=math.inf` it waits for the services however long they are away."""
        ref = next(self._refs)
        policy = RetryPolicy(request, ref, self._retry if retry is None else retry, key)
        pause = _FIRST_PAUSE_SECONDS
        while True:
            sent = self._control.send([policy.frame])
            try:
                reply = await self._reply(ref, policy.reply_seconds) if sent else None
                if reply is None:
                    raise broker_away()
                result: R = wire.result_of(reply, result_type(type(request)))
                return result
            except TermbusError as error:
                policy.failed(error, self.home, sent=sent, reached_before=self._reached)
            await asyncio.sleep(pause)
            pause = min(pause * 2, RETRY_PAUSE_SECONDS)

    @contextmanager
    def listen(self, topic: str, listener: Listener) -> Iterator[None]:
        """Call `listener` with the packed body of each event of exactly this topic. Events can be missed."""
        name = topic.encode()
        self._listeners.setdefault(name, []).append(listener)
        self._events.socket.subscribe(name)
        self._events.check()
        try:
            yield
        finally:
            self._listeners[name].remove(listener)
            if not self._listeners[name]:
                del self._listeners[name]
            if not self._events.socket.closed:
                self._events.socket.unsubscribe(name)
                self._events.check()

    @contextmanager
    def on_disconnect(self, listener: Callable[[], None]) -> Iterator[None]:
        """Call `listener` whenever the connection to the broker breaks."""
        self._disconnect_listeners.append(listener)
        try:
            yield
        finally:
            self._disconnect_listeners.remove(listener)

    def close(self) -> None:
        for channel in (self._disconnects, self._control, self._events):
            channel.close()
        for waiter in self._waiting.values():
            waiter.cancel()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close()

    async def _reply(self, ref: int, seconds: float) -> wire.Reply | None:
        self._reached = True
        loop = asyncio.get_running_loop()
        waiter: asyncio.Future[wire.Reply | None] = loop.create_future()
        self._waiting[ref] = waiter
        timer = None if seconds == math.inf else loop.call_later(seconds, self._resolve, ref, None)
        try:
            return await waiter
        finally:
            del self._waiting[ref]
            if timer:
                timer.cancel()

    def _resolve(self, ref: int, reply: wire.Reply | None) -> None:
        if (waiter := self._waiting.get(ref)) and not waiter.done():
            waiter.set_result(reply)

    def _on_reply(self, frames: list[bytes]) -> None:
        reply = wire.unpack(frames[-1], wire.Reply)
        if isinstance(reply.ref, int):
            self._resolve(reply.ref, reply)

    def _on_disconnect(self, _frames: list[bytes]) -> None:
        for ref in self._waiting:
            self._resolve(ref, None)
        for listener in tuple(self._disconnect_listeners):
            listener()

    def _on_event(self, frames: list[bytes]) -> None:
        for listener in tuple(self._listeners.get(frames[0], ())):
            listener(frames[1])

"""A ZeroMQ socket on the asyncio loop, with a callback for each message.

zmq.asyncio costs a future for each message and never yields while more are ready, so this watches `zmq.FD` itself.
That descriptor is edge-triggered, and any use of the socket can swallow the edge: hence the check after
the uses in each turn of the loop.
"""

import asyncio
import time
from collections.abc import Callable, Sequence
from typing import Any

import zmq

from termbus._bus import sockets

# After this many messages, or this long, the loop's other work gets a turn.
_BATCH = 32
_BATCH_SECONDS = 0.005

_OnBytes = Callable[[list[bytes]], None]
_OnFrames = Callable[[list[zmq.Frame]], None]


class Channel:
    def __init__(
        self,
        socket: sockets.Socket,
        on_message: _OnBytes | _OnFrames,
        after_batch: Callable[[], None] | None = None,
        *,
        copy: bool = True,
    ) -> None:
        """`on_message` gets bytes or, without `copy`, ZeroMQ's own frames.

        `after_batch` is called once the messages that were waiting have been dealt with, before the loop goes on.
        """
        self.socket = socket
        self._after_batch = after_batch
        self._on_message: Callable[[list[Any]], None] = on_message
        self._receive = sockets.receive if copy else sockets.receive_uncopied
        self._loop = asyncio.get_running_loop()
        self._descriptor = int(socket.getsockopt(zmq.FD))
        self._scheduled = False
        self._closed = False
        self._loop.add_reader(self._descriptor, self._drain, True)
        self.check()

    def send(self, frames: Sequence[bytes | zmq.Frame]) -> bool:
        """Send without waiting. False if the peer is not there, or has no room."""
        return self.offer(frames) == "sent"

    def offer(self, frames: Sequence[bytes | zmq.Frame]) -> sockets.SendResult:
        if self._closed:
            return "gone"
        result = sockets.offer(self.socket, frames)
        self.check()
        return result

    def check(self) -> None:
        """Call this after using `socket` directly."""
        if not self._scheduled:
            self._scheduled = True
            self._loop.call_soon(self._drain)

    def close(self, linger: float = 0) -> None:
        if not self._closed:
            self._closed = True
            self._loop.remove_reader(self._descriptor)
            self.socket.close(int(linger * 1000))

    def _drain(self, woken: bool = False) -> None:
        """A socket that has `woken` the loop nearly always has a message, so it is not asked first."""
        self._scheduled = True
        deadline = time.perf_counter() + _BATCH_SECONDS
        try:
            for _ in range(_BATCH):
                if self._closed or not (woken or sockets.readable(self.socket)):
                    self._scheduled = False
                    return
                woken = False
                if frames := self._receive(self.socket):
                    self._on_message(frames)
                if time.perf_counter() > deadline:
                    return
        finally:
            if self._scheduled:
                self._loop.call_soon(self._drain)
            if self._after_batch:
                self._after_batch()

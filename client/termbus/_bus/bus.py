"""Requests on the bus, for code that blocks. One thread at a time may use a Bus."""

import itertools
import math
import time
from types import TracebackType
from typing import Self

import zmq

from termbus._bus import sockets
from termbus._bus.connection import read_connection
from termbus._bus.home import Home
from termbus._bus.retry import RETRY_PAUSE_SECONDS, RETRY_SECONDS, RetryPolicy, broker_away
from termbus_contracts import wire
from termbus_contracts.errors import TermbusError
from termbus_contracts.fields import R, Request, result_type


class Bus:
    def __init__(self, home: Home | None = None, retry: float = RETRY_SECONDS) -> None:
        """`retry` is how long a call goes on trying while a service is being replaced."""
        self.home = home or Home.find()
        self.connection = read_connection(self.home)
        self._retry = retry
        self._dealer, self.disconnects = sockets.open_dealer(self.connection.control, self.connection.curve)
        self._poller = zmq.Poller()
        self._poller.register(self._dealer, zmq.POLLIN)
        self._poller.register(self.disconnects, zmq.POLLIN)
        self._refs = itertools.count(1)
        self._reached = False

    def call(self, request: Request[R], *, retry: float | None = None, key: str | None = None) -> R:
        """The request's result. Safe to interrupt: a late reply is ignored by the next call."""
        ref = next(self._refs)
        policy = RetryPolicy(request, ref, self._retry if retry is None else retry, key)
        while True:
            sent = False
            try:
                self.take_disconnects()
                sent = self._send(policy.frame)
                if not sent:
                    raise broker_away()
                result: R = wire.result_of(self._reply(ref, policy.reply_seconds), result_type(type(request)))
                return result
            except TermbusError as error:
                policy.failed(error, self.home, sent=sent, reached_before=self._reached)
            time.sleep(RETRY_PAUSE_SECONDS)

    def take_disconnects(self) -> bool:
        """Whether the connection has broken since this was last asked."""
        broke = False
        while sockets.readable(self.disconnects):
            broke = bool(sockets.receive(self.disconnects))
        return broke

    def close(self) -> None:
        self.disconnects.close(0)
        self._dealer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close()

    def _send(self, frame: bytes) -> bool:
        if sockets.send(self._dealer, [frame]):
            return True
        return bool(self._dealer.poll(200, zmq.POLLOUT)) and sockets.send(self._dealer, [frame])

    def _reply(self, ref: int, seconds: float) -> wire.Reply:
        self._reached = True
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self._poller.poll(None if left == math.inf else min(math.ceil(left * 1000), 2**30))
            while sockets.readable(self._dealer):
                reply = wire.unpack(sockets.receive(self._dealer)[-1], wire.Reply)
                if reply.ref == ref:
                    return reply
            if self.take_disconnects():
                break
        raise broker_away()

"""Following a run's output from code that blocks. The rules are in reassembly.py."""

import math
import time
from collections.abc import Iterator
from types import TracebackType
from typing import Self

import zmq

from termbus._bus import sockets
from termbus._bus.bus import Bus
from termbus._bus.reassembly import Item, Reassembly
from termbus_contracts import events, wire
from termbus_contracts.events import Chunk
from termbus_contracts.operations.catalog import Get
from termbus_contracts.runs import Run


class Follower:
    """Iterates over chunks, gaps and changes to the Run, from `offset` until the ended Run."""

    def __init__(self, bus: Bus, run: Run, offset: int = 0) -> None:
        self.state = Reassembly(run, offset)
        self._bus = bus
        self._output_topic = events.output_topic(run.kind, run.id).encode()
        self._events = sockets.open_subscriber(bus.connection.subscribe, bus.connection.curve)
        self._events.subscribe(self._output_topic)
        self._events.subscribe(events.change_topic(run.kind, run.id))
        self._poller = zmq.Poller()
        self._poller.register(self._events, zmq.POLLIN)
        self._poller.register(bus.disconnects, zmq.POLLIN)
        self._quiet_since = time.monotonic()

    def next(self, timeout: float = math.inf) -> Item | None:
        """The next item, or None if there is none within `timeout` seconds or the ended Run has been returned."""
        state = self.state
        deadline = time.monotonic() + timeout
        received = 0
        while not state.finished:
            if (item := state.take()) is not None:
                return item
            # Receive events before reading the log, or they pile up and are dropped, and each repair causes the next.
            # The count keeps a flood of events from putting off the repair for ever.
            if sockets.readable(self._events) and (received < sockets.EVENT_BACKLOG or not state.behind):
                received += 1
                self._receive()
            elif state.behind:
                state.add_read(self._bus.call(state.repair()))
            elif (now := time.monotonic()) >= (due := self._quiet_since + state.check_after):
                self._check()
            elif now >= deadline:
                break
            elif self._poller.poll(math.ceil((min(due, deadline) - now) * 1000)) and self._bus.take_disconnects():
                state.mark_stale()
        return None

    def __iter__(self) -> Iterator[Item]:
        return iter(self.next, None)

    def close(self) -> None:
        self._events.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close()

    def _receive(self) -> None:
        topic, body = sockets.receive_uncopied(self._events)
        if topic.bytes == self._output_topic:
            self.state.add_event(wire.unpack(body.buffer, Chunk))
            self._quiet_since = time.monotonic()
        else:
            self.state.update(wire.unpack(body.buffer, Run))

    def _check(self) -> None:
        self.state.update(self._bus.call(Get(self.state.run.id)))
        if not self.state.run.ended:
            self.state.add_read(self._bus.call(self.state.repair()))
        self.state.checked()
        self._quiet_since = time.monotonic()

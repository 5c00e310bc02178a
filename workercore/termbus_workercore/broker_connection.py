"""A worker's two sockets to the broker: staying registered, receiving its messages, and getting reports through."""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from termbus._bus import sockets
from termbus._bus.channel import Channel
from termbus_contracts import wire, workers, workers_v1
from termbus_contracts.formats import WORKER_PROTOCOL
from termbus_contracts.launch import ProcessState
from termbus_contracts.workers import (
    Discard,
    Heartbeat,
    Hello,
    Report,
    ReportAck,
    Reregister,
    ResendReports,
    Start,
    Welcome,
)
from termbus_runtime.files import write_private
from termbus_runtime.service import Service
from termbus_workercore.start_queue import StartQueue

# The pause between hellos to a broker that is not there yet starts at this, and grows.
_FIRST_HELLO_SECONDS = 0.01
# A report shares its socket with output, so a flood can cause it to be dropped.
_REPEAT_SECONDS = 0.25
# Half of the socket's backlog, so that repeats do not cause each other to be dropped.
_REPEATS_AT_ONCE = sockets.EVENT_BACKLOG // 2


class BrokerListener(Protocol):
    def known_runs(self) -> list[str]:
        """The uids of all runs, except those whose end the broker has acknowledged."""

    def on_registered(self, instance: str) -> None:
        """The broker now sends runs to this worker, under this id."""

    def on_start(self, start: Start) -> None: ...

    def on_resend(self, uids: list[str]) -> None: ...

    def on_discard(self, uids: list[str]) -> None: ...

    def on_acknowledged(self, uid: str) -> None:
        """The broker has stored this run's latest report."""

    def on_request(self, frames: list[bytes], reply: Callable[[bytes], object]) -> None: ...


class BrokerConnection:
    def __init__(self, service: Service, listener: BrokerListener) -> None:
        self._service = service
        self._listener = listener
        self._starts = StartQueue(listener.on_start)
        self._instance = os.urandom(8).hex()
        # A worker that shuts down cleanly leaves its instance id in this file.
        self._shutdown_file = service.home.workers / service.name / "farewell"
        self.predecessor: str | None = None
        """For `Hello.predecessor`."""
        with suppress(OSError, ValueError):
            self.predecessor = self._shutdown_file.read_text()
            self._shutdown_file.unlink()
        self._loop = asyncio.get_running_loop()
        where = service.endpoints
        dealer, monitor = sockets.open_dealer(where.worker_control, where.curve, identity=service.name.encode())
        publisher = sockets.open_publisher(where.worker_events, xpub_verbose=1)
        sockets.connect(publisher, where.worker_events, where.curve)
        self._control = Channel(dealer, self._on_message, self._starts.advance)
        self._monitor = Channel(monitor, self._on_disconnect)
        self._events = Channel(publisher, self._on_subscription)
        self._unregistered = asyncio.Event()
        self._unregistered.set()
        self._broker_version: int | None = None
        self._disconnects = 0
        self._unanswered_heartbeats = 0
        self._serial = 0
        self._unacknowledged: dict[str, Report] = {}
        self._repeat_timer: asyncio.TimerHandle | None = None

    @property
    def reachable(self) -> bool:
        return not self._unregistered.is_set() and self._unanswered_heartbeats < 2

    def is_acknowledged(self, uid: str) -> bool:
        return uid not in self._unacknowledged

    async def stay_registered(self) -> None:
        while True:
            await self._unregistered.wait()
            pause = _FIRST_HELLO_SECONDS
            while self._unregistered.is_set():
                kind, runs = self._service.kind, [*self._listener.known_runs(), *self._starts.waiting]
                self._notify(Hello(kind, self._instance, runs, self.predecessor, self._disconnects, WORKER_PROTOCOL))
                await asyncio.sleep(pause)
                pause = min(pause * 1.5, _REPEAT_SECONDS)

    def send_heartbeat(self, problems: list[str], offsets: dict[str, int]) -> None:
        self._unanswered_heartbeats += 1
        self._notify(Heartbeat(self._instance, problems, offsets))

    def publish(self, topic: bytes, body: object) -> None:
        self._events.send([topic, wire.pack(body)])

    def report(self, uid: str, state: ProcessState, backup: bytes, refusal: str | None = None) -> None:
        """Send a report, and repeat it until the broker acknowledges it or a later one replaces it."""
        self._serial += 1
        report = self._unacknowledged[uid] = Report(uid, self._serial, self._service.name, state, backup, refusal)
        self._send_report(report)
        self._repeat_timer = self._repeat_timer or self._loop.call_later(_REPEAT_SECONDS, self._repeat)

    def close(self) -> None:
        self._starts.waiting.clear()
        if self._repeat_timer:
            self._repeat_timer.cancel()
        for channel in (self._monitor, self._control, self._events):
            channel.close(linger=0.1)
        with suppress(OSError):
            write_private(self._shutdown_file, self._instance.encode())

    def _notify(self, notice: workers.FromWorker) -> None:
        self._control.send([b"", wire.pack(notice)])

    def _send_report(self, report: Report) -> None:
        """Until the first `Welcome` there is no telling which version the broker reads, so reports wait for that."""
        if self._broker_version is not None:
            frame = workers_v1.pack_report(report) if self._broker_version == 1 else wire.pack(report)
            self._events.send([workers.REPORT_TOPIC, frame])

    def _repeat(self) -> None:
        if self._repeat_timer:
            self._repeat_timer.cancel()
        self._repeat_timer = self._loop.call_later(_REPEAT_SECONDS, self._repeat) if self._unacknowledged else None
        for uid in list(self._unacknowledged)[:_REPEATS_AT_ONCE]:
            self._unacknowledged[uid] = report = self._unacknowledged.pop(uid)
            self._send_report(report)

    def _on_disconnect(self, _frames: list[bytes]) -> None:
        self._disconnects += 1
        self._unregistered.set()
        # The next broker at this address would be another termbus's, which has its own worker of this name.
        if self._service.has_lost_home():
            self.close()

    def _on_subscription(self, frames: list[bytes]) -> None:
        if frames[0] == b"\x01" + workers.REPORT_TOPIC:
            self._repeat()

    def _on_message(self, frames: list[bytes]) -> None:
        self._unanswered_heartbeats = 0
        if ticket := frames[0]:
            self._starts.begin_now(frames[2].decode())
            self._listener.on_request(frames[1:], lambda reply: self._control.send([ticket, reply]))
            return
        match workers_v1.unpack_any_notice(frames[1]):
            case Welcome(version):
                self._broker_version = version
                self._unregistered.clear()
                self._listener.on_registered(self._instance)
                self._service.ready()
                self._repeat()
            case Reregister():
                self._unregistered.set()
            case Start() as start:
                self._starts.add(start)
            case ResendReports(uids):
                self._listener.on_resend(uids)
            case Discard(uids):
                self._listener.on_discard(uids)
            case ReportAck(uid, serial) if uid in self._unacknowledged and self._unacknowledged[uid].serial == serial:
                del self._unacknowledged[uid]
                self._listener.on_acknowledged(uid)

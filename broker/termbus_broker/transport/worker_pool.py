"""The workers that have registered with the broker, and the requests that each has yet to answer."""

import asyncio
import itertools
import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

import zmq

from termbus._bus import sockets
from termbus._bus.channel import Channel
from termbus_broker.transport.auth import Authenticator
from termbus_contracts import wire, workers, workers_v1
from termbus_contracts.errors import TermbusError
from termbus_contracts.fields import R, Request, result_type
from termbus_contracts.formats import WORKER_PROTOCOL
from termbus_contracts.workers import Heartbeat, Hello, ReportAck, Reregister, Welcome
from termbus_runtime.service import Service

T = TypeVar("T")
Replier = Callable[[bytes], object]

# No client waits for a report's acknowledgement, and each that is sent alone wakes three threads. So they gather for
# this long, and a short run needs only one. It is well below the pause after which a worker repeats a report.
_ACK_SECONDS = 0.03

log = logging.getLogger(__name__)


@dataclass
class WorkerInfo:
    name: str
    kind: str
    instance: str
    version: int = WORKER_PROTOCOL
    disconnects: int = 0
    reachable: bool = True
    missed: int = 0
    """The broker's ticks since its last heartbeat."""
    heartbeats: int = 0
    """How many it has sent since its hello."""
    problems: list[str] = field(default_factory=list)
    tickets: dict[bytes, tuple[Replier, wire.Ref]] = field(default_factory=dict)
    unsent_acks: dict[str, ReportAck] = field(default_factory=dict)
    """By uid. A successor does not get them, since it numbers its reports afresh."""

    @property
    def outdated(self) -> bool:
        """It is of an older release. It still serves the runs that it has, but is sent no new one."""
        return self.version < WORKER_PROTOCOL

    def is_repeat(self, hello: Hello) -> bool:
        return self.reachable and (self.instance, self.disconnects) == (hello.instance, hello.disconnects)


def read_from_worker(frame: bytes, unpack: Callable[[bytes], T]) -> T | None:
    try:
        return unpack(frame)
    except (ValueError, TypeError, RecursionError):
        log.warning("ignored a malformed message on a workers' socket")
        return None


def _unpack_notice(frame: bytes) -> workers.FromWorker:
    return wire.unpack(frame, cast(type[workers.FromWorker], workers.FromWorker))


def outdated_message(name: str) -> str:
    return f"{name} runs an older termbus, and gets no new runs: run `termbus restart` on its machine"


def unreachable_error(name: str) -> TermbusError:
    return TermbusError("UNAVAILABLE", f"{name} is out of reach: try again, or see `termbus status`")


class WorkerPool:
    def __init__(self, service: Service, auth: Authenticator) -> None:
        self.workers: dict[str, WorkerInfo] = {}
        self.on_hello: Callable[[WorkerInfo, Hello], None] = lambda worker, hello: None
        self.on_heartbeat: Callable[[WorkerInfo, Heartbeat], None] = lambda worker, heartbeat: None
        router = sockets.open_socket(zmq.ROUTER, router_mandatory=1, router_handover=1, sndhwm=0, rcvhwm=0)
        auth.bind(router, service.endpoints.worker_control)
        self._channel = Channel(router, self._on_message)
        self._tickets = itertools.count(1)
        self._ticks = 0

    def reachable(self, kind: str | None = None) -> list[WorkerInfo]:
        return [worker for worker in self.workers.values() if worker.reachable and kind in (None, worker.kind)]

    def any(self, kind: str) -> str:
        if found := self.reachable(kind):
            return found[0].name
        raise unreachable_error(f"the {kind}")

    def is_reachable(self, name: str) -> bool:
        return name in self.workers and self.workers[name].reachable

    def may_be_restarting(self, name: str) -> bool:
        """Whether an unreachable worker has been away for no longer than its own restart, or the broker's, can take."""
        return (self.workers[name].missed if name in self.workers else self._ticks) <= workers.MAX_MISSED_HEARTBEATS

    def problems(self) -> list[str]:
        outdated = [outdated_message(worker.name) for worker in self.reachable() if worker.outdated]
        return [*outdated, *(problem for worker in self.workers.values() for problem in worker.problems)]

    async def ask_any(self, request: Request[R]) -> R:
        """Ask a worker of the kind that answers this operation."""
        name = self.any(request.answered_by)
        if self.workers[name].outdated and isinstance(request, workers_v1.MISSING_OPERATIONS):
            raise TermbusError("UNAVAILABLE", outdated_message(name))
        return await self.ask(name, request)

    def notify(self, name: str, notice: workers.ToWorker) -> bool:
        return self._send(name, [b"", wire.pack(notice)])

    def acknowledge(self, name: str, ack: ReportAck) -> None:
        if worker := self.workers.get(name):
            if not worker.unsent_acks:
                asyncio.get_running_loop().call_later(_ACK_SECONDS, self._send_acks, worker)
            worker.unsent_acks[ack.uid] = ack

    def forward(self, name: str, frames: list[bytes], ref: wire.Ref, reply: Replier) -> None:
        """Pass on [request, uid, run]. `reply` is called once, with the worker's answer or with UNAVAILABLE."""
        ticket = b"%x" % next(self._tickets)
        if not self._send(name, [ticket, *frames]):
            raise unreachable_error(name)
        self.workers[name].tickets[ticket] = reply, ref

    async def ask(self, name: str, request: Request[R], uid: str = "") -> R:
        answer: asyncio.Future[bytes] = asyncio.get_running_loop().create_future()

        def reply(frame: bytes) -> None:
            if not answer.done():
                answer.set_result(frame)

        self.forward(name, [wire.pack_request(request), uid.encode(), b""], None, reply)
        result: R = wire.result_of(wire.unpack(await answer, wire.Reply), result_type(type(request)))
        return result

    def ask_without_waiting(self, name: str, request: Request[Any], uid: str) -> None:
        """The reply is ignored, since no request is recorded under its ticket."""
        self._send(name, [b"%x" % next(self._tickets), wire.pack_request(request), uid.encode(), b""])

    def tick(self) -> None:
        self._ticks += 1
        for worker in self.workers.values():
            worker.missed += 1
            if worker.missed > workers.MAX_MISSED_HEARTBEATS:
                self._mark_unreachable(worker)
            elif worker.tickets and worker.missed > 1:
                # Its heartbeat is late, and a ROUTER learns that a peer has gone only by sending to it.
                self.notify(worker.name, Heartbeat(""))

    def close(self) -> None:
        self._channel.close(linger=0.1)

    def _send(self, name: str, frames: list[bytes]) -> bool:
        if not (worker := self.workers.get(name)) or not worker.reachable:
            return False
        if not (sent := self._channel.send([name.encode(), *frames])):
            self._mark_unreachable(worker)
        return sent

    def _send_acks(self, worker: WorkerInfo) -> None:
        acks, worker.unsent_acks = worker.unsent_acks, {}
        if self.workers.get(worker.name) is worker:
            for ack in acks.values():
                self.notify(worker.name, ack)

    def _mark_unreachable(self, worker: WorkerInfo) -> None:
        if worker.reachable:
            log.info("%s is out of reach", worker.name)
        worker.reachable = False
        tickets, worker.tickets = worker.tickets, {}
        for reply, ref in tickets.values():
            reply(wire.pack_error(unreachable_error(worker.name), ref))

    def _on_message(self, frames: list[bytes]) -> None:
        if len(frames) != 3:
            return
        identity, ticket, body = frames
        name = identity.decode(errors="replace")
        worker = self.workers.get(name)
        if ticket:
            if worker and (waiting := worker.tickets.pop(ticket, None)):
                waiting[0](body)
            return
        match read_from_worker(body, _unpack_notice):
            case Hello() as hello if worker and worker.is_repeat(hello):
                self.notify(name, Welcome(WORKER_PROTOCOL))
            case Hello() as hello:
                self._register(name, worker, hello)
            case Heartbeat() as heartbeat if worker and worker.reachable and worker.instance == heartbeat.instance:
                worker.missed, worker.heartbeats, worker.problems = 0, worker.heartbeats + 1, heartbeat.problems
                self.notify(name, Heartbeat(""))
                self.on_heartbeat(worker, heartbeat)
            case Heartbeat():
                self._channel.send([identity, b"", wire.pack(Reregister())])

    def _register(self, name: str, before: WorkerInfo | None, hello: Hello) -> None:
        if before:
            # A new hello follows a broken connection, so the requests that were in flight will get no reply.
            before.reachable = False
            self._mark_unreachable(before)
        worker = self.workers[name] = WorkerInfo(name, hello.kind, hello.instance, hello.version, hello.disconnects)
        self.notify(name, Welcome(WORKER_PROTOCOL))
        self.on_hello(worker, hello)

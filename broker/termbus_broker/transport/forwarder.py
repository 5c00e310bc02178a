"""Events: the workers' go through to subscribers, and the broker adds its own.

This runs in the broker's loop and not in `zmq.proxy`, because a worker's report travels behind its output on the same
socket. Taking it out here, and publishing the status in its place, is what makes the status come last.
"""

from collections.abc import Callable

import zmq

from termbus._bus import sockets
from termbus._bus.channel import Channel
from termbus_broker.transport.auth import Authenticator
from termbus_broker.transport.worker_pool import read_from_worker
from termbus_contracts.workers import REPORT_TOPIC, Report
from termbus_contracts.workers_v1 import unpack_any_report
from termbus_runtime.service import Service

_SUBSCRIBE, _UNSUBSCRIBE = b"\x01", b"\x00"
# A subscriber sends nothing but topics.
_MAX_TOPIC_BYTES = 4096


class Forwarder:
    def __init__(self, service: Service, auth: Authenticator) -> None:
        self.on_report: Callable[[Report], None] = lambda report: None
        self.after_reports: Callable[[], None] = lambda: None
        """Called after the last of the workers' messages that were waiting."""
        inward = sockets.open_socket(zmq.XSUB, rcvhwm=sockets.EVENT_BACKLOG, sndhwm=0)
        outward = sockets.open_publisher(service.endpoints.subscribe, maxmsgsize=_MAX_TOPIC_BYTES)
        auth.bind(inward, service.endpoints.worker_events)
        auth.bind(outward, service.endpoints.subscribe)
        self._workers = Channel(inward, self._on_event, lambda: self.after_reports(), copy=False)
        self._subscribers = Channel(outward, self._on_subscription)
        self._workers.send([_SUBSCRIBE + REPORT_TOPIC])

    def publish(self, topic: str, body: bytes) -> None:
        self._subscribers.send([topic.encode(), body])

    def close(self) -> None:
        self._workers.close()
        self._subscribers.close(linger=0.1)

    def _on_event(self, frames: list[zmq.Frame]) -> None:
        if frames[0].bytes != REPORT_TOPIC:
            self._subscribers.send(frames)
        elif report := read_from_worker(frames[-1].bytes, unpack_any_report):
            self.on_report(report)

    def _on_subscription(self, frames: list[bytes]) -> None:
        action, topic = frames[0][:1], frames[0][1:]
        if len(frames) == 1 and action in (_SUBSCRIBE, _UNSUBSCRIBE) and topic != REPORT_TOPIC:
            self._workers.send(frames)

"""Who listens on a TCP port, by what psutil can tell on any system."""

import socket
from collections.abc import Iterable
from typing import Any

import psutil

from termbus_workercore.system.interface import LOOPBACK_ADDRESSES, Listener

# A connection over loopback is accepted or refused at once, unless the listener's queue is full.
_CONNECT_SECONDS = 0.02


def find_listeners(port: int) -> list[Listener]:
    try:
        return [Listener(found.laddr.ip, pid=found.pid) for found in _on_port(psutil.net_connections("tcp"), port)]
    except psutil.AccessDenied:
        # macOS lists all sockets only for root. A trial bind would not do, since it could make the server's own fail.
        return [Listener(address) for address in LOOPBACK_ADDRESSES if _answers(address, port)]


def held_by(pid: int, port: int, listeners: list[Listener]) -> list[Listener]:
    """Those of the port's `listeners` that the process has open. Raises PermissionError if it may not be inspected."""
    if all(listener.pid for listener in listeners):
        return [listener for listener in listeners if listener.pid == pid]
    try:
        return [Listener(found.laddr.ip) for found in _on_port(psutil.Process(pid).net_connections("tcp"), port)]
    except psutil.NoSuchProcess:
        return []
    except psutil.AccessDenied:
        raise PermissionError(f"the sockets of pid {pid} cannot be listed") from None


def known_descendants(pid: int) -> list[int]:
    """None can be found without a scan of all processes."""
    return []


def _on_port(connections: Iterable[Any], port: int) -> list[Any]:
    return [found for found in connections if found.status == psutil.CONN_LISTEN and found.laddr.port == port]


def _answers(address: str, port: int) -> bool:
    try:
        socket.create_connection((address, port), _CONNECT_SECONDS).close()
    except OSError as error:
        return isinstance(error, TimeoutError)
    return True

"""ZeroMQ sockets with the options that termbus relies on, and their frames."""

from collections.abc import Sequence

import zmq

Socket = zmq.Socket[bytes]

# As plain ints: arithmetic on pyzmq's enums costs more than the send itself.
_NOBLOCK = int(zmq.NOBLOCK)
_MORE = int(zmq.NOBLOCK | zmq.SNDMORE)
_POLLIN = int(zmq.POLLIN)

# The high-water mark counts messages. At 256 KiB each, this bounds a stalled subscriber's cost to 64 MiB at each end.
EVENT_BACKLOG = 256
# A restarted service is found again before a person notices.
_RECONNECT_MS = 25
_RECONNECT_MAX_MS = 250


def open_socket(kind: zmq.SocketType, **options: int | bytes) -> Socket:
    """A socket that never holds up exit. `options` are pyzmq's socket attributes."""
    socket: Socket = zmq.Context.instance().socket(kind)
    defaults = {"linger": 0, "reconnect_ivl": _RECONNECT_MS, "reconnect_ivl_max": _RECONNECT_MAX_MS}
    for name, value in (defaults | options).items():
        setattr(socket, name, value)
    return socket


def open_dealer(endpoint: str, **options: int | bytes) -> tuple[Socket, Socket]:
    """A DEALER, and a socket that gets a message whenever its connection breaks."""
    # IMMEDIATE: without it, a request that has been given up is still delivered when the broker comes back.
    dealer = open_socket(zmq.DEALER, immediate=1, rcvhwm=0, sndhwm=0, **options)
    breaks = dealer.get_monitor_socket(zmq.EVENT_DISCONNECTED)
    dealer.connect(endpoint)
    return dealer, breaks


def open_subscriber(endpoint: str) -> Socket:
    # No ZMTP heartbeats here: on a SUB whose queue is full they abort the process.
    socket = open_socket(zmq.SUB, rcvhwm=EVENT_BACKLOG, sndhwm=0)
    socket.connect(endpoint)
    return socket


def readable(socket: Socket) -> bool:
    return bool(socket.getsockopt(zmq.EVENTS) & _POLLIN)  # type: ignore[operator]


def receive(socket: Socket) -> list[bytes]:
    """The next message of a socket that is readable."""
    frames = [socket.recv()]
    while socket.getsockopt(zmq.RCVMORE):
        frames.append(socket.recv())
    return frames


def send(socket: Socket, frames: Sequence[bytes]) -> bool:
    """Send without waiting. False if the peer is not there, or has no room."""
    try:
        for frame in frames[:-1]:
            socket.send(frame, _MORE)
        socket.send(frames[-1], _NOBLOCK, copy=False)
    except zmq.ZMQError as error:
        if error.errno not in (zmq.EAGAIN, zmq.EHOSTUNREACH):
            raise
        return False
    return True

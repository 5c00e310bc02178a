"""ZeroMQ sockets with the options that termbus relies on, and their frames."""

from collections.abc import Sequence
from typing import Literal

import zmq

from termbus_contracts.config import Curve
from termbus_contracts.errors import TermbusError

Socket = zmq.Socket[bytes]
SendResult = Literal["sent", "full", "gone"]

# As plain ints: arithmetic on pyzmq's enums costs more than the send itself.
_NOBLOCK = int(zmq.NOBLOCK)
_MORE = int(zmq.NOBLOCK | zmq.SNDMORE)
_POLLIN = int(zmq.POLLIN)
# `Socket.send` only wraps this in Python, for options of draft sockets.
_send_frame = zmq.backend.Socket.send

# The high-water mark counts messages. At 256 KiB each, this bounds a stalled subscriber's cost to 64 MiB at each end.
EVENT_BACKLOG = 256
# A Unix socket's usual buffer is smaller than one large event, which then takes several wake-ups at each end.
_EVENT_BUFFER_BYTES = 1 << 20
# A restarted service is found again before a person notices.
_RECONNECT_MS = 25
_RECONNECT_MAX_MS = 250
# A peer that vanishes sends no FIN. With these options the kernel drops it after five seconds of silence, whether
# the connection is idle (keepalive) or has data waiting (maxrt). ZMTP heartbeats are not used, since libzmq then aborts
# a process whose SUB has a full queue.
_REMOTE_TCP_OPTIONS = {
    "tcp_keepalive": 1,
    "tcp_keepalive_idle": 2,
    "tcp_keepalive_intvl": 1,
    "tcp_keepalive_cnt": 3,
    "tcp_maxrt": 5000,
    # The kernel's own pauses between tries grow to a minute, and a link that is back should be used at once.
    "connect_timeout": 2000,
}


def open_socket(kind: zmq.SocketType, **options: int | bytes) -> Socket:
    """A socket that never holds up exit. `options` are pyzmq's socket attributes."""
    socket: Socket = zmq.Context.instance().socket(kind)
    defaults = {"linger": 0, "reconnect_ivl": _RECONNECT_MS, "reconnect_ivl_max": _RECONNECT_MAX_MS}
    for name, value in (defaults | options).items():
        setattr(socket, name, value)
    return socket


def tune_tcp(socket: Socket, endpoint: str) -> None:
    socket.ipv6 = endpoint.startswith("tcp://[")
    if not endpoint.startswith(("tcp://127.0.0.1:", "tcp://[::1]:")):
        for name, value in _REMOTE_TCP_OPTIONS.items():
            setattr(socket, name, value)


def connect(socket: Socket, endpoint: str, curve: Curve | None) -> None:
    """Every connection to the broker is made here."""
    if endpoint.startswith("tcp:"):
        if curve is None:
            raise TermbusError("INVALID", f"{endpoint} needs the `curve` keys, and connection.json has none")
        tune_tcp(socket, endpoint)
        socket.curve_serverkey = curve.server_key.encode()
        socket.curve_publickey = curve.public_key.encode()
        socket.curve_secretkey = curve.secret_key.encode()
    socket.connect(endpoint)


def open_dealer(endpoint: str, curve: Curve | None = None, **options: int | bytes) -> tuple[Socket, Socket]:
    """A DEALER, and a socket that gets a message whenever its connection breaks."""
    # IMMEDIATE: without it, a request that has been given up is still delivered when the broker comes back.
    dealer = open_socket(zmq.DEALER, immediate=1, rcvhwm=0, sndhwm=0, **options)
    disconnects = dealer.get_monitor_socket(zmq.EVENT_DISCONNECTED)
    connect(dealer, endpoint, curve)
    return dealer, disconnects


def open_subscriber(endpoint: str, curve: Curve | None = None) -> Socket:
    socket = open_socket(zmq.SUB, rcvhwm=EVENT_BACKLOG, sndhwm=0)
    connect(socket, endpoint, curve)
    return socket


def open_publisher(endpoint: str, **options: int) -> Socket:
    """An XPUB for output, which is yet to be bound or connected to `endpoint`."""
    # Over tcp the kernel sizes the buffer by itself, and setting a size would stop that.
    buffer = {"sndbuf": _EVENT_BUFFER_BYTES} if endpoint.startswith("ipc:") else {}
    return open_socket(zmq.XPUB, sndhwm=EVENT_BACKLOG, rcvhwm=0, **buffer, **options)


def readable(socket: Socket) -> bool:
    return bool(socket.getsockopt(zmq.EVENTS) & _POLLIN)  # type: ignore[operator]


def receive(socket: Socket) -> list[bytes]:
    """The next message, or no frames if there is none."""
    try:
        # A `Frame` says whether another follows, for less than it costs to ask the socket.
        frame = socket.recv(_NOBLOCK, copy=False)
    except zmq.Again:
        return []
    frames = [frame.bytes]
    while frame.more:
        frames.append((frame := socket.recv(copy=False)).bytes)
    return frames


def receive_uncopied(socket: Socket) -> list[zmq.Frame]:
    """As `receive`, but the frames stay in ZeroMQ's memory. They can be read there, or sent on with no copy."""
    try:
        frames = [socket.recv(_NOBLOCK, copy=False)]
    except zmq.Again:
        return []
    while frames[-1].more:
        frames.append(socket.recv(copy=False))
    return frames


def send(socket: Socket, frames: Sequence[bytes]) -> bool:
    """Send without waiting. False if the peer is not there, or has no room."""
    return offer(socket, frames) == "sent"


def offer(socket: Socket, frames: Sequence[bytes | zmq.Frame]) -> SendResult:
    """Send without waiting. Only a ROUTER can tell a peer that is `gone` from one whose queue is `full`."""
    try:
        for frame in frames[:-1]:
            _send_frame(socket, frame, _MORE)
        _send_frame(socket, frames[-1], _NOBLOCK)
    except zmq.ZMQError as error:
        if error.errno not in (zmq.EAGAIN, zmq.EHOSTUNREACH):
            raise
        return "full" if error.errno == zmq.EAGAIN else "gone"
    return "sent"

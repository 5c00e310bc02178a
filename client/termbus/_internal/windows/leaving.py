"""Windows has no signal that one process can send another, so a service listens on a named event for each request."""

import asyncio
import signal
import socket
import sys
import time
from collections.abc import Callable
from functools import cache

assert sys.platform == "win32"

import _winapi

from termbus._internal.presence import Card
from termbus._internal.windows import kernel
from termbus._internal.windows.watching import Watch
from termbus_contracts.errors import TermbusError

_EVENT_MODIFY_STATE = 0x2
# A service writes its card a moment before it listens.
_LISTEN_SECONDS = 5.0
_POLL_SECONDS = 0.01


def _event_name(card: Card, request: str) -> str:
    # Global, so that an ssh session reaches the desktop's services. Only the user can read the time in the card.
    return f"Global\\termbus-{card.pid}-{card.started_at!r}-{request}"


def tell(card: Card, request: str) -> None:
    deadline = time.monotonic() + _LISTEN_SECONDS
    while card.alive and time.monotonic() < deadline:
        try:
            event = kernel.open_event(_EVENT_MODIFY_STATE, False, _event_name(card, request))
        except FileNotFoundError:
            time.sleep(_POLL_SECONDS)
        except PermissionError:
            raise TermbusError("FORBIDDEN", f"{card.name} runs as administrator: use an elevated terminal") from None
        else:
            kernel.set_event(event)
            _winapi.CloseHandle(event)
            return


def listen(card: Card, request: str, callback: Callable[[], None]) -> None:
    Watch(kernel.create_event(None, True, False, _event_name(card, request)), callback)


def on_console_signal(number: signal.Signals, callback: Callable[[], None]) -> None:
    """`add_signal_handler`, which no loop has on Windows."""
    loop = asyncio.get_running_loop()
    signal.signal(number, lambda *_: loop.is_closed() or loop.call_soon_threadsafe(callback))
    _wake_for_signals(loop)


@cache
def _wake_for_signals(loop: asyncio.AbstractEventLoop) -> socket.socket:
    """Python runs a handler only once select() has returned. The cache keeps the socket open."""
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.fileno())
    loop.add_reader(reader, reader.recv, 64)
    return writer

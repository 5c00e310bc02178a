"""Asking a service to leave, and hearing that request."""

import asyncio
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from termbus._internal.home import Home
from termbus._internal.presence import Card, find_service

Leave = Literal["stop", "hand_over"]
"""`stop` ends what the service owns. `hand_over` leaves it running, for a successor."""

if sys.platform == "win32":
    from termbus._internal.windows.leaving import listen, on_console_signal, tell

    def ask_to_leave(home: Home, card: Card, how: Leave) -> None:
        tell(card, how)

    def on_leave(home: Home, name: str, callback: Callable[[Leave], None]) -> None:
        card = find_service(home, name)
        assert card is not None
        listen(card, "stop", lambda: callback("stop"))
        listen(card, "hand_over", lambda: callback("hand_over"))
        for number in (signal.SIGINT, signal.SIGBREAK):
            on_console_signal(number, lambda: callback("stop"))

else:

    def ask_to_leave(home: Home, card: Card, how: Leave) -> None:
        if card.alive:
            with suppress(ProcessLookupError):
                os.kill(card.pid, signal.SIGTERM if how == "stop" else signal.SIGUSR1)

    def on_leave(home: Home, name: str, callback: Callable[[Leave], None]) -> None:
        loop = asyncio.get_running_loop()
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            loop.add_signal_handler(number, callback, "stop")
        loop.add_signal_handler(signal.SIGUSR1, callback, "hand_over")

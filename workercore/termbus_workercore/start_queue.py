"""The runs that the broker has sent and the worker has yet to start.

A start holds the loop for milliseconds, and a client can ask for thousands at once. So one is done at each turn of the
loop, and keystrokes and output go in between. To the broker, a run that waits here is like one that is still in the
socket: if the worker goes away, it has not started.
"""

import asyncio
from collections.abc import Callable

from termbus_contracts.workers import Start


class StartQueue:
    def __init__(self, begin: Callable[[Start], None]) -> None:
        self.waiting: dict[str, Start] = {}
        """By uid, oldest first."""
        self._begin = begin
        self._next_turn: asyncio.Handle | None = None

    def add(self, start: Start) -> None:
        self.waiting[start.uid] = start

    def advance(self) -> None:
        """Call this once the socket has been read. A start made sooner would hold up the keystrokes behind it there."""
        if self.waiting and not self._next_turn:
            self._take_turn()

    def begin_now(self, uid: str) -> None:
        """Start this run if it is waiting, so that a request about it finds it."""
        if start := self.waiting.pop(uid, None):
            self._begin(start)

    def _take_turn(self) -> None:
        self._next_turn = asyncio.get_running_loop().call_soon(self._take_turn) if self.waiting else None
        self.begin_now(next(iter(self.waiting), ""))

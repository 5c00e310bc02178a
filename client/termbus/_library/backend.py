"""The I/O that library operations use, with a blocking and an asyncio implementation."""

import os
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Callable, Coroutine
from contextlib import AbstractContextManager
from typing import Any, Protocol, TypeVar

from termbus._bus.home import Home
from termbus._bus.reassembly import Item, Reassembly
from termbus._bus.ssh_agents import AGENT_VARIABLE, note_own_agent
from termbus_contracts.fields import R, Request
from termbus_contracts.runs import Run

T = TypeVar("T")
Coro = Coroutine[Any, Any, T]
Cancel = Callable[[], object]


class InputWriter:
    """The `writer` and `seq` of `input` requests, by which a worker tells new input from a retry."""

    def __init__(self) -> None:
        self.name = os.urandom(8).hex()
        self.seq = 0


class AnyFollower(Protocol):
    """A follower of one run, as either backend provides it."""

    state: Reassembly

    async def next(self, timeout: float) -> Item | None:
        """The next item, or None if there is none within `timeout` seconds or the ended Run has been returned."""


class Backend(ABC):
    def __init__(self, home: str | os.PathLike[str] | None = None) -> None:
        self.home = Home.find(home)
        self._noted_agent: str | None = None
        self.note_agent()
        self.idle_writers: list[InputWriter] = []
        """Concurrent writes each take their own. If they shared one, the slower would be dropped as a retry."""
        self.close_callbacks: set[Callable[[], Coro[None]]] = set()
        """`close` awaits these before it disconnects, so they can still make calls."""

    def note_agent(self) -> None:
        """Tell the workers of this process's ssh-agent, unless this client has already."""
        if (agent := os.environ.get(AGENT_VARIABLE)) != self._noted_agent:
            self._noted_agent = agent
            note_own_agent(self.home)

    @abstractmethod
    async def call(self, request: Request[R], *, retry: float | None = None, key: str | None = None) -> R: ...

    @abstractmethod
    def follower(self, run: Run, offset: int) -> AbstractContextManager[AnyFollower]:
        """Subscribe to the run's output and changes, for the length of a `with` block."""

    @abstractmethod
    def wakeups(self, topic: str, max_seconds: float) -> AsyncGenerator[None, None]:
        """Yield at once, and then whenever `topic` has had an event or `max_seconds` have passed."""

    @abstractmethod
    def spawn(self, function: Callable[[], Coro[None]]) -> Cancel:
        """Run `function` in the background. A thread cannot be cancelled, so it must also end by itself."""

    @abstractmethod
    def repeat(self, seconds: float, function: Callable[[], Coro[None]]) -> Cancel:
        """Run `function` in the background every so many `seconds`, the first time after one interval."""

    @abstractmethod
    async def run_blocking(self, function: Callable[[], T]) -> T:
        """Call a function that blocks, without holding up an event loop."""

    @abstractmethod
    def disconnect(self) -> None: ...

    async def close(self) -> None:
        try:
            for callback in tuple(self.close_callbacks):
                await callback()
        finally:
            self.disconnect()

"""The watch of one root, as requests see it. It keeps each burst until a request's `since` shows that it arrived."""

import asyncio
import heapq
import time
from collections.abc import Callable
from contextlib import suppress
from threading import Thread

from termbus_contracts.errors import TermbusError, printable
from termbus_contracts.stack_plans import AwaitChanges, FileChanges
from termbus_runtime.requests import as_termbus_error
from termbus_taskworker.watching.bursts import Burst, Bursts, StoppedError
from termbus_taskworker.watching.digest_file import DigestFile
from termbus_workercore.context import WorkerContext
from termbus_workercore.launching.worker_environment import WORKER_ENVIRONMENT

# Requests come at least this often while a stack is up. A watch that has had none for three times as long ends.
WAIT_SECONDS = 10.0
_UNUSED_WAITS = 3
_PATHS_SHOWN = 5


class RootWatch:
    def __init__(self, worker: WorkerContext, request: AwaitChanges, on_unused: Callable[[], None]) -> None:
        self._globs = request.globs
        self._stored = DigestFile(worker.archive.folder / "watches", request.root)
        limit, environment = worker.config.limits.watched_files, WORKER_ENVIRONMENT.current()
        self._bursts = Bursts(request.root, request.globs, limit, environment, self._stored)
        self._since = request.since
        """Bursts up to this time have been forgotten."""
        self._kept: list[Burst] = []
        self._in_place_at: float | None = None
        self._error: TermbusError | None = None
        self._wake = asyncio.Event()
        """Wakes the request that is waiting. Each request has its own."""
        self._asked_at = time.monotonic()
        self._task = worker.tasks.start(self._run(on_unused))

    def can_answer(self, request: AwaitChanges) -> bool:
        if request.globs != self._globs or self._error:
            return False
        if request.since is None or self._since is None:
            return self._in_place_at is None and request.since == self._since
        return request.since >= self._since

    async def answer(self, since: float | None) -> FileChanges:
        self._wake.set()
        wake = self._wake = asyncio.Event()
        self._asked_at = time.monotonic()
        if since is not None:
            self._since, self._kept = since, [burst for burst in self._kept if burst.at > since]
        if not self._kept:
            with suppress(TimeoutError):
                await asyncio.wait_for(wake.wait(), None if self._in_place_at is None else WAIT_SECONDS)
        self._asked_at = time.monotonic()
        if self._error:
            raise self._error
        if wake is not self._wake or self._in_place_at is None:
            return FileChanges({}, time.time() if since is None else since)
        if since is None:
            return FileChanges({}, self._in_place_at)
        # The thread posts a burst to the loop before it moves this time past it. So after one turn, that burst is here.
        settled_at = self._bursts.settled_at
        await asyncio.sleep(0)
        changed: dict[str, set[str]] = {}
        for burst in self._kept:
            for process, paths in burst.changes.items():
                changed.setdefault(process, set()).update(paths)
        shown = {name: [*map(printable, heapq.nsmallest(_PATHS_SHOWN, paths))] for name, paths in changed.items()}
        return FileChanges(shown, max(since, settled_at, *(burst.at for burst in self._kept)))

    def close(self) -> None:
        """The request that is waiting is answered with no changes."""
        self._wake.set()
        self._wake = asyncio.Event()
        self._bursts.stop.set()
        self._task.cancel()

    async def _run(self, on_unused: Callable[[], None]) -> None:
        # Not a daemon thread: one that returns from watchfiles while Python shuts down can abort the process.
        Thread(target=self._follow, args=(asyncio.get_running_loop(), self._since), name="watch").start()
        try:
            while self._is_in_use():  # noqa: ASYNC110
                await asyncio.sleep(WAIT_SECONDS)
            self._stored.delete()
            on_unused()
        finally:
            self._bursts.stop.set()

    def _is_in_use(self) -> bool:
        is_starting = self._in_place_at is None and self._error is None
        return is_starting or time.monotonic() - self._asked_at < WAIT_SECONDS * _UNUSED_WAITS

    def _follow(self, loop: asyncio.AbstractEventLoop, since: float | None) -> None:
        try:
            for burst in self._bursts.follow(since):
                loop.call_soon_threadsafe(self._on_burst, burst)
        except StoppedError:
            return
        except Exception as error:
            if not self._bursts.stop.is_set():
                loop.call_soon_threadsafe(self._on_error, _explain(error))

    def _on_burst(self, burst: Burst) -> None:
        if burst.changes:
            self._kept.append(burst)
        if burst.changes or self._in_place_at is None:
            self._wake.set()
        if self._in_place_at is None:
            self._in_place_at = burst.at
            self._since = burst.at if self._since is None else self._since

    def _on_error(self, error: TermbusError) -> None:
        self._error = error
        self._wake.set()


def _explain(error: Exception) -> TermbusError:
    if isinstance(error, RecursionError):
        return TermbusError("TOO_LARGE", "the watched folders are nested too deeply: narrow the `watch` globs")
    if isinstance(error, OSError):
        return TermbusError("CONFLICT", printable(f"files cannot be watched: {error}"))
    return as_termbus_error(error)

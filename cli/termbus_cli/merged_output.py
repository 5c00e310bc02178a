"""Printing several runs' output on stdout as one, each line under a name.

What is already logged is merged by its times. What comes later is printed as it arrives, by one thread that follows all
the runs over one connection, so the caller's own thread is free to make calls and to take signals.
"""

import asyncio
import heapq
import math
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent import futures
from contextlib import aclosing, suppress
from itertools import chain
from types import TracebackType
from typing import Self

import msgspec

from termbus import AsyncClient, Client, Gap, TermbusError
from termbus_cli.display import STDOUT
from termbus_cli.log_reading import Selection, read_log
from termbus_cli.merged_display import MergedDisplay
from termbus_cli.merged_lines import MergedLines
from termbus_cli.printing import print_gap, print_json, print_notice
from termbus_contracts.config import KIB, MIB
from termbus_contracts.events import Chunk
from termbus_contracts.runs import Run

# Merging holds a page of each log, so the pages are smaller where there are many.
_ALL_PAGES_BYTES = 8 * MIB
_MIN_PAGE_BYTES = 16 * KIB
# On Windows, Ctrl+C does not interrupt a wait for a lock.
_POLL_SECONDS = 0.2
# The thread may be writing to a pipe that nobody reads, which must not keep this command from exiting.
_CLOSE_SECONDS = 1.0
_EVERYTHING = Selection()

OnEnd = Callable[[str, Run | None], None]
"""It is given a run's id and the ended Run, or None if the run has been removed."""


class MergedOutput:
    """Use it in a `with` block, from one thread. The runs under one name are shown one after another."""

    def __init__(
        self,
        client: Client,
        names: Iterable[str],
        selection: Selection = _EVERYTHING,
        *,
        plain: bool = False,
        timestamps: bool = False,
        as_json: bool = False,
        show_names: bool = True,
    ) -> None:
        """`names` sets the colours, and the width of the column. A name that comes later may widen it."""
        self._client = client
        self._selection = selection
        self._times = timestamps or as_json
        self._as_json = as_json
        self._show_names = show_names
        lines = MergedLines({}, terminal=os.isatty(STDOUT), plain=plain, timestamps=timestamps)
        self._display = MergedDisplay(lines, None if as_json else STDOUT)
        self._add(names)
        self._following: dict[str, futures.Future[None]] = {}
        """The latest run under each name, which ends after the earlier ones."""
        self._failure: futures.Future[None] = futures.Future()
        self._async_client = AsyncClient()
        # Windows' default loop cannot watch ZeroMQ's sockets.
        self._loop = asyncio.SelectorEventLoop()
        self._closing = asyncio.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def show_logs(
        self, runs: Mapping[str, Sequence[Run]], *, follow: bool = False, on_end: OnEnd | None = None
    ) -> None:
        """Print the selected part of what these runs have logged, in order of time. `runs` has them by name.

        Under one name the oldest comes first, and only the last may be live. With `follow`, go on with each live one
        from there, as `follow` does.
        """
        self._add(runs)
        spans = {run.id: self._selection.span(self._client, run) for run in chain(*runs.values())}
        reached = {id: start for id, (start, _) in spans.items()}
        page_bytes = max(_ALL_PAGES_BYTES // max(len(runs), 1), _MIN_PAGE_BYTES)

        def timed(name: str) -> Iterator[tuple[float, str, Run, Chunk | Gap | None]]:
            time = -math.inf
            for run in runs[name]:
                for item in read_log(self._client, run, *spans[run.id], times=True, page_bytes=page_bytes):
                    time = time if isinstance(item, Gap) else item.time or time
                    yield time, name, run, item
                if run.ended or not follow:
                    yield time, name, run, None

        for _, name, run, item in heapq.merge(*map(timed, runs), key=lambda entry: entry[0]):
            if item is None:
                self._display.end(name)
            else:
                self._show(name, run, item)
                reached[run.id] = item.end
        for name, (*_, last) in runs.items():
            if follow and not last.ended:
                self.follow(name, last.id, reached[last.id], on_end)

    def follow(self, name: str, id: str, offset: int = 0, on_end: OnEnd | None = None) -> None:
        """Print a run's output from `offset` on, in the background.

        `on_end` is called after the run's last line, in another thread. It may call `notice`.
        """
        self._add([name])
        following = self._follow(name, id, offset, on_end, self._following.get(name))
        self._following[name] = asyncio.run_coroutine_threadsafe(following, self._loop)

    def notice(self, message: str) -> None:
        """Print a message from termbus on stderr, between two lines."""
        with self._display.above_unfinished_line():
            print_notice(message)

    def wait(self, timeout: float = math.inf) -> bool:
        """Whether every run that is followed has ended and is printed, within so many seconds.

        It raises what has gone wrong in the background: a TermbusError, or BrokenPipeError if stdout has no reader.
        """
        left = timeout
        while not self._failure.done():
            if not (pending := [future for future in self._following.values() if not future.done()]) or left <= 0:
                break
            futures.wait([pending[0], self._failure], min(left, _POLL_SECONDS), futures.FIRST_COMPLETED)
            left -= 0 if pending[0].done() else _POLL_SECONDS
        self.check()
        return not pending

    def check(self) -> None:
        """Raise what has gone wrong in the background, if anything has."""
        if self._failure.done():
            self._failure.result()

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join(_CLOSE_SECONDS)

    def _add(self, names: Iterable[str]) -> None:
        self._display.add({name: name if self._show_names else "" for name in names})

    def _serve(self) -> None:
        # Leaving the Runner cancels the followers.
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._closing.wait())
            runner.run(self._async_client.close())
        # A terminal that has hung up cannot be written to.
        with suppress(OSError):
            self._display.end_all()

    async def _follow(
        self,
        name: str,
        id: str,
        offset: int,
        on_end: OnEnd | None,
        previous: futures.Future[None] | None,
    ) -> None:
        try:
            if previous:
                await asyncio.wrap_future(previous)
            run = await self._print_to_end(name, id, offset)
            if on_end:
                on_end(id, run)
        except Exception as error:
            if not self._failure.done():
                self._failure.set_exception(error)

    async def _print_to_end(self, name: str, id: str, offset: int) -> Run | None:
        try:
            handle = await self._async_client.handle(id)
            async with aclosing(handle.follow(offset, times=self._times)) as items:
                async for item in items:
                    if isinstance(item, Chunk | Gap):
                        self._show(name, handle.run, item)
        except TermbusError as error:
            if error.code != "NOT_FOUND":
                raise
            self._display.end(name)
            self.notice(f"run {id} has been removed, and the rest of its output with it")
            return None
        self._display.end(name)
        return handle.run

    def _show(self, name: str, run: Run, item: Chunk | Gap) -> None:
        if isinstance(item, Gap):
            # What comes before a gap and what comes after it are not one line.
            self._display.end(name)
            with self._display.above_unfinished_line():
                print_gap(run, item)
        elif not self._selection.wants(item):
            return
        elif self._as_json:
            print_json({"id": run.id, "name": run.name, **msgspec.to_builtins(item)}, one_line=True)
        else:
            self._display.show(name, item)

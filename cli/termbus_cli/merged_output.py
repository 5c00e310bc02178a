"""Printing several runs' output on stdout as one, each line under a name.

What is already logged is merged by its times. What comes later is printed as it arrives, by one thread that follows all
the runs over one connection, so the caller's own thread is free to make calls and to take signals.
"""

import asyncio
import heapq
import math
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent import futures
from contextlib import aclosing, suppress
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

    def show_logs(self, runs: Mapping[str, Run], *, follow: bool = False) -> None:
        """Print the selected part of what these runs have logged, in order of time. `runs` has each by its name.

        With `follow`, go on with each from there, as `follow` does.
        """
        self._add(runs)
        spans = {name: self._selection.span(self._client, run) for name, run in runs.items()}
        reached = {name: start for name, (start, _) in spans.items()}
        page_bytes = max(_ALL_PAGES_BYTES // max(len(runs), 1), _MIN_PAGE_BYTES)

        def timed(name: str, run: Run) -> Iterator[tuple[float, str, Chunk | Gap | None]]:
            time = -math.inf
            for item in read_log(self._client, run, *spans[name], times=True, page_bytes=page_bytes):
                time = time if isinstance(item, Gap) else item.time or time
                yield time, name, item
            if run.ended or not follow:
                yield time, name, None

        for _, name, item in heapq.merge(*map(timed, runs, runs.values()), key=lambda entry: entry[0]):
            if item is None:
                self._display.end(name)
            else:
                self._show(name, runs[name], item)
                reached[name] = item.end
        for name, run in runs.items():
            if follow and not run.ended:
                self.follow(name, run.id, reached[name])

    def follow(self, name: str, id: str, offset: int = 0, on_end: Callable[[Run], None] | None = None) -> None:
        """Print a run's output from `offset` on, in the background.

        `on_end` is given the ended Run after its last line. It is called in another thread, and may call `notice`.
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
        if self._failure.done():
            self._failure.result()
        return not pending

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
        on_end: Callable[[Run], None] | None,
        previous: futures.Future[None] | None,
    ) -> None:
        try:
            if previous:
                await asyncio.wrap_future(previous)
            handle = await self._async_client.handle(id)
            async with aclosing(handle.follow(offset, times=self._times)) as items:
                async for item in items:
                    if isinstance(item, Chunk | Gap):
                        self._show(name, handle.run, item)
            self._display.end(name)
            if on_end:
                on_end(handle.run)
        except Exception as error:
            if isinstance(error, TermbusError) and error.code == "NOT_FOUND":
                self._display.end(name)
                self.notice(f"run {id} has been removed, and the rest of its output with it")
            elif not self._failure.done():
                self._failure.set_exception(error)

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

"""A run's screen, kept up to date with its log.

A new run's screen is fed as output comes. That of an adopted or ended run, and one that was unloaded, is behind. It
catches up from the checkpoint and the log when it is next needed, so adopting a thousand idle terminals costs nothing.
"""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Self, TypeVar

from termbus_contracts.config import KIB
from termbus_contracts.errors import TermbusError
from termbus_contracts.events import Chunk
from termbus_contracts.operations.output import Cursor, ScreenText, Snapshot
from termbus_contracts.themes import THEMES, ThemeName
from termbus_ptyworker.checkpoint import load_checkpoint
from termbus_ptyworker.screen import Effects, Screen, open_screen
from termbus_ptyworker.screen_executor import ScreenExecutor
from termbus_ptyworker.system.memory import release_memory
from termbus_workercore.storage.last_lines import preview_of
from termbus_workercore.storage.output_log import OutputLog
from termbus_workercore.storage.segment import RESIZE, SIZE, LogEntry

T = TypeVar("T")

# Reading waits past this, so that memory is flat and a query deep in a flood is still answered in time.
_BACKLOG_BYTES = 512 * KIB
# Less than the ten seconds for which a client waits, so that it is told the cause.
_QUERY_WAIT_SECONDS = 8.0
_REPLAY_BYTES = 256 * KIB
# A screen is compressed again only after this much output.
_RECOMPRESS_BYTES = 32 * KIB


class RunScreen:
    def __init__(self, output: OutputLog, size: tuple[int, int], scrollback: int, theme: ThemeName = "dark") -> None:
        self.on_effects: Callable[[Effects], None] = lambda effects: None
        """Called with what new output asks for, such as answers to queries, but not for output that is replayed."""
        self.on_backlog: Callable[[bool], None] = lambda full: None
        self.on_work: Callable[[bool], None] = lambda working: None
        self.executor = ScreenExecutor(lambda working: self.on_work(working))
        self.caught_up = False
        """Whether it has processed all of the log, and is fed as output comes."""
        self.snapshot_seconds = 0.0
        """The CPU time that the last snapshot took."""
        self._log = output
        self._size = size
        self._scrollback = scrollback
        self._theme = theme
        self._new_output_from = output.end
        self._screen: Screen | None = None
        self._catching_up: asyncio.Task[None] | None = None
        self._backlog = 0
        self._fed_since_compressed = 0
        self._users = 0
        self._preview: tuple[int, list[str]] = (0, [])

    def has_mode(self, mode: int) -> bool:
        return self._screen is not None and self._screen.has_mode(mode)

    @contextmanager
    def in_use(self) -> Iterator[Self]:
        """The screen is freed when its last user has left."""
        self._users += 1
        try:
            yield self
        finally:
            self._users -= 1
            if not self._users:
                if self._catching_up:
                    self._catching_up.cancel()
                self.executor.abandon()
                if screen := self._screen:
                    self.executor.later(screen.close)

    def start_blank(self) -> None:
        self._open(*self._size)
        self.caught_up = True

    def feed(self, chunk: Chunk) -> None:
        if not self.caught_up:
            self._start_catching_up()
            return
        screen, data = self._opened(), chunk.data
        self._fed_since_compressed += len(data)
        if not self.executor.pending:
            if screen.is_quick(data):
                self.on_effects(self.executor.now(lambda: screen.feed(data)))
                return
            if chunk.plain and screen.defer(data, hinted=True):
                return
        self._add_backlog(len(data))
        fed = self.executor.later(lambda: _process(screen, data, hinted=chunk.plain))
        fed.add_done_callback(lambda _: self._on_fed(fed, len(data)))

    def resize(self, cols: int, rows: int) -> None:
        if self.caught_up:
            screen, self._size = self._opened(), (cols, rows)
            self._fed_since_compressed += _RECOMPRESS_BYTES
            self.executor.later(lambda: screen.resize(cols, rows))

    def set_theme(self, theme: ThemeName) -> None:
        if theme != self._theme and (screen := self._screen):
            self.executor.later(lambda: screen.set_theme(THEMES[theme]))
        self._theme = theme

    @property
    def may_compress(self) -> bool:
        return self._fed_since_compressed >= _RECOMPRESS_BYTES

    def compress(self) -> None:
        if self.may_compress and (screen := self._screen):
            self._fed_since_compressed = 0
            self.executor.later(screen.compress)

    def unload(self) -> None:
        """Free the screen until it is next needed."""
        self.executor.later(self._opened().close)
        self.executor.later(release_memory)
        self.caught_up, self._screen, self._catching_up, self._new_output_from = False, None, None, self._log.end

    async def snapshot(self, wait: float | None = _QUERY_WAIT_SECONDS) -> Snapshot:
        offset, size, data = await self._query(self._timed_snapshot, wait)
        return Snapshot(offset, *size, data)

    async def text(self, history: int, *, join: bool) -> ScreenText:
        offset, size, view = await self._query(lambda screen: screen.view(min(history, self._scrollback), join=join))
        return ScreenText(view.text, Cursor(view.cursor_x, view.cursor_y), *size, offset, view.alternate)

    async def preview(self, wait: float | None = _QUERY_WAIT_SECONDS) -> list[str]:
        """The last lines. They are kept until more output comes, so asking again does not use the screen."""
        if self._preview[0] != self._log.end:
            offset, _, view = await self._query(lambda screen: screen.view(0, join=True), wait)
            self._preview = offset, preview_of(view.text.split("\n"))
        return self._preview[1]

    async def wait_until_fed(self) -> None:
        """Wait until it has processed all of the log."""
        if not self.caught_up:
            await asyncio.shield(self._start_catching_up())
        if self.executor.pending:
            await self.executor.later(lambda: None)

    async def _query(
        self, query: Callable[[Screen], T], wait: float | None = _QUERY_WAIT_SECONDS
    ) -> tuple[int, tuple[int, int], T]:
        """`wait` limits the time for drawing the output that came before the query, and not that of the query."""
        answer: asyncio.Future[T] | None = None
        try:
            async with asyncio.timeout(wait):
                if not self.caught_up:
                    await asyncio.shield(self._start_catching_up())
                screen, offset, size = self._opened(), self._log.end, self._size
                # Reading the scrollback unpacks it.
                self._fed_since_compressed += _RECOMPRESS_BYTES
                drawn, answer = self.executor.later(lambda: None), self.executor.later(lambda: query(screen))
                await drawn
            return offset, size, await answer
        except TimeoutError:
            cause = f"this run's output is slow to draw, and its screen is more than {wait:g} s behind"
            raise TermbusError("BUSY", f"{cause}: try again later, or read its log") from None
        finally:
            if answer:
                answer.cancel()

    def _timed_snapshot(self, screen: Screen) -> bytes:
        started = time.thread_time()
        data = screen.snapshot()
        self.snapshot_seconds = time.thread_time() - started
        return data

    def _start_catching_up(self) -> asyncio.Task[None]:
        if self._catching_up is None:
            self.on_backlog(True)
            self._catching_up = asyncio.create_task(self._catch_up())
        return self._catching_up

    async def _catch_up(self) -> None:
        checkpoint = load_checkpoint(self._log.folder) or Snapshot(0, *self._size, b"")
        screen = self._open(checkpoint.cols, checkpoint.rows)
        await asyncio.shield(self.executor.later(lambda: screen.feed(checkpoint.data)))
        offset = checkpoint.offset
        while (entries := self._next_entries(offset)) and entries[-1].kind != RESIZE:
            offset = entries[-1].end
            for effects in await asyncio.shield(self.executor.later(lambda: self._replay(screen, entries))):
                self.on_effects(effects)
        self.caught_up = True
        for entry in entries:
            self.resize(*SIZE.unpack(entry.data))
        self._fed_since_compressed += offset
        self.on_backlog(False)

    def _next_entries(self, offset: int) -> list[LogEntry]:
        """A batch that ends in output, so that no resize comes twice. Or else the resizes that end the log."""
        batch: list[LogEntry] = []
        resizes: list[LogEntry] = []
        for entry in self._log.entries(offset):
            if entry.kind == RESIZE:
                resizes.append(entry)
                continue
            batch += [*resizes, entry]
            resizes = []
            if entry.end - offset >= _REPLAY_BYTES:
                break
        return batch or resizes

    def _replay(self, screen: Screen, entries: list[LogEntry]) -> list[Effects]:
        found = []
        for entry in entries:
            if entry.kind == RESIZE:
                self._size = SIZE.unpack(entry.data)
                screen.resize(*self._size)
            elif (effects := _process(screen, entry.data)) and entry.offset >= self._new_output_from:
                found.append(effects)
        return found

    def _open(self, cols: int, rows: int) -> Screen:
        self._size = cols, rows
        self._screen = open_screen(cols, rows, self._scrollback, THEMES[self._theme])
        return self._screen

    def _opened(self) -> Screen:
        assert self._screen is not None
        return self._screen

    def _on_fed(self, fed: asyncio.Future[Effects], count: int) -> None:
        if not fed.cancelled():
            self._add_backlog(-count)
            self.on_effects(fed.result())

    def _add_backlog(self, count: int) -> None:
        self._backlog += count
        self.on_backlog(self._backlog > _BACKLOG_BYTES)


def _process(screen: Screen, data: bytes, hinted: bool = False) -> Effects:
    return Effects() if screen.defer(data, hinted) else screen.feed(data)

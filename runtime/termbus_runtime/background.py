"""An owner for asyncio tasks that nobody awaits."""

import asyncio
import logging
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")

log = logging.getLogger(__name__)


class BackgroundTasks:
    """An exception in one task is logged, and does not cancel the others."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._on_done)
        return task

    async def finish(self, timeout: float) -> None:
        """Give the tasks this long to end, and then cancel them."""
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=timeout)
        await self.cancel()

    async def cancel(self) -> None:
        if unfinished := [task for task in self._tasks if task.cancel()]:
            await asyncio.wait(unfinished)

    def _on_done(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("a task failed", exc_info=error)

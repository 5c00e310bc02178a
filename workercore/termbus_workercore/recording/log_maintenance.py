"""The work on a live run's files that can wait: bringing its recording up to date, and trimming its log."""

import asyncio
from collections.abc import Callable

from termbus_contracts.config import MIB
from termbus_runtime.background import BackgroundTasks
from termbus_workercore.recording.recorder import Recorder
from termbus_workercore.storage.disk_usage import Budget
from termbus_workercore.storage.output_log import OutputLog

_ROUND_SECONDS = 0.1
# While more than this arrives in a round, the recorder waits: most of it would be dropped as soon as it was written.
_FLOOD_BYTES = MIB
_MAX_POSTPONED_ROUNDS = 50


class LogMaintenance:
    def __init__(
        self, log: OutputLog, recorder: Recorder | None, may_trim: Callable[[int], int], tasks: BackgroundTasks
    ) -> None:
        """`may_trim` takes the offset up to which the log should be trimmed, and returns that up to which it can be."""
        self._log = log
        self._recorder = recorder
        self._may_trim = may_trim
        self._tasks = tasks
        self._woken = False
        self._idle = True
        self._over_budget = False

    def wake(self) -> None:
        self._woken = True
        if self._idle:
            self._idle = False
            self._tasks.start(self._work())

    async def finish(self) -> None:
        """The last round, once the run has ended and its tasks have been cancelled."""
        self._idle = False
        await self.record()
        self._trim()

    async def _work(self) -> None:
        postponed = 0
        while self._woken:
            self._woken = False
            before = self._log.end
            await asyncio.sleep(_ROUND_SECONDS)
            postponed = postponed + 1 if self._log.end - before > _FLOOD_BYTES else 0
            if postponed % _MAX_POSTPONED_ROUNDS == 0:
                await self.record()
            self._trim()
        self._idle = True

    async def record(self) -> None:
        if self._recorder:
            await self._recorder.catch_up()

    def _trim(self) -> None:
        keep = min(self._log.keep, self._log.disk_bytes // 2) if self._over_budget else self._log.keep
        wanted = self._log.trimmable_until(keep)
        allowed = min(self._may_trim(wanted), self._recorder.needs_log_from if self._recorder else wanted, wanted)
        self._log.trim(allowed)
        if allowed < wanted:
            self.wake()
        else:
            self._over_budget = False

    def disk_bytes(self, budget: Budget) -> int:
        if budget == "log":
            return self._log.disk_bytes
        return self._recorder.disk_bytes if self._recorder else 0

    def shrink(self, budget: Budget) -> None:
        if budget == "log":
            self._over_budget = True
            self.wake()
        elif self._recorder:
            self._recorder.drop_oldest_part()

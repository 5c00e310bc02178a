"""When a live run's screen is saved, compressed and unloaded, and what happens if its output crashes the emulator.

A checkpoint is a snapshot of the screen on disk. The log may be trimmed only up to the latest one. A quiet screen is
compressed. If it stays quiet and has no viewer, it is unloaded, and rebuilt from its checkpoint when next needed.

A worker that dies while it works on a screen leaves that run's SCREEN flag set, and the next worker counts a crash for
the run. One crash may be chance, and is forgotten once the same output has been processed again. After the second the
screen starts blank from the present, and after the third it is disabled. The run, its log and its live viewers go on.
"""

import asyncio
import logging
import os
import time
from collections.abc import Callable, Coroutine

from termbus_contracts.config import KIB, MIB
from termbus_contracts.operations.output import Snapshot
from termbus_ptyworker.checkpoint import load_checkpoint, save_checkpoint
from termbus_ptyworker.run_screen import RunScreen
from termbus_workercore.io.inflight import Flag
from termbus_workercore.live_run import LiveRun

_CRASHES_TO_CLEAR, _CRASHES_TO_DISABLE = 2, 3
# The name of the count in the journal.
_CRASHES_KEY = "strikes"
# A checkpoint costs tens of milliseconds, so a flood gets one this often and its log waits to be trimmed.
_CHECKPOINT_SECONDS = 1.0
# A scrollback full of links or backgrounds costs more. Its checkpoints are spaced out, to take this share of the time.
_CHECKPOINT_SHARE = 0.03
_MAX_CHECKPOINT_SECONDS = 4.0
# How much of the log may follow the checkpoint. Replaying the first takes about a second, and the second 20 ms.
_LIVE_REPLAY_BYTES = 64 * MIB
_ENDED_REPLAY_BYTES = MIB
_COMPRESS_SECONDS = 2.0
# Unloading and reloading a screen take about 20 ms, so the wait doubles each time for one that keeps being reloaded.
_FIRST_UNLOAD_SECONDS, _LAST_UNLOAD_SECONDS = 10.0, 3600.0
_WORTH_UNLOADING_BYTES = 32 * KIB
# A run's end, and so a stop, waits this long for a screen that is behind. The log can rebuild that screen later.
_FINISH_SECONDS = 3.0
_STALLED_TICKS = 15
_STALLED_EXIT = 70
# Screens are unloaded one at a time. A snapshot makes many small objects, and Python cannot give back the memory
# between those that outlast it: 75 MB after 200 snapshots at once.
_UNLOAD_LOCK = asyncio.Lock()

log = logging.getLogger(__name__)


class Checkpointer:
    def __init__(self, run: LiveRun, screen: RunScreen) -> None:
        self._run = run
        self._screen = screen
        self._log = run.files.log
        self._crashes: int = run.extra.get(_CRASHES_KEY, 0)
        self._checkpointed = 0
        self._checkpointed_at = 0.0
        self._saving: asyncio.Task[object] | None = None
        self._unloading: asyncio.Task[None] | None = None
        self._stalled = 0
        self._steps = 0
        self._used_at = 0.0
        self._was_watched = False
        self._unload_after = _FIRST_UNLOAD_SECONDS
        screen.on_work = self._on_work

    @property
    def screen_disabled(self) -> bool:
        return self._crashes >= _CRASHES_TO_DISABLE

    def adopt(self) -> None:
        checkpoint = load_checkpoint(self._log.folder)
        self._checkpointed = checkpoint.offset if checkpoint else 0
        crashed, self._run.flags[Flag.SCREEN] = self._run.flags[Flag.SCREEN], False
        if crashed:
            self._set_crashes(self._crashes + 1)
        if self.screen_disabled or (crashed and self._crashes == _CRASHES_TO_CLEAR):
            self._screen.start_blank()
            self._save(self._blank())
            outcome = "is no longer kept" if self.screen_disabled else "was cleared"
            self._run.reporter.warn(f"its screen {outcome}, because its output crashed the worker", always=True)

    def may_trim(self, wanted: int) -> int:
        needed = wanted > self._checkpointed or self._log.end - self._checkpointed > _LIVE_REPLAY_BYTES
        for_its_share = self._screen.snapshot_seconds / _CHECKPOINT_SHARE
        interval = min(max(for_its_share, _CHECKPOINT_SECONDS), _MAX_CHECKPOINT_SECONDS)
        if needed and time.monotonic() - self._checkpointed_at >= interval:
            self._start_saving(self._checkpoint)
        return self._checkpointed

    async def finish(self) -> None:
        """The output has ended. Save a checkpoint unless the rest of the log is quick to replay."""
        try:
            await asyncio.wait_for(self._finish(), _FINISH_SECONDS)
        except TimeoutError:
            if self._saving:
                self._saving.cancel()

    def tick(self, *, watched: bool) -> None:
        executor, now = self._screen.executor, time.monotonic()
        if watched or self._was_watched or executor.steps != self._steps:
            self._used_at = now
        self._was_watched = watched
        self._stalled = self._stalled + 1 if executor.steps == self._steps and self._run.flags[Flag.SCREEN] else 0
        self._steps = executor.steps
        if self._stalled >= _STALLED_TICKS:
            # A thread cannot be killed. So the whole worker exits, and the next one adopts every run.
            log.error("the screen of run %s has stalled, so this worker exits", self._run.spec.id)
            os._exit(_STALLED_EXIT)
        if self._crashes == 1 and self._screen.caught_up:
            self._set_crashes(0)
        if self._screen.caught_up and now - self._run.io.output.last_at > _COMPRESS_SECONDS:
            self._screen.compress()
            if self._may_unload() and not self._unloading:
                self._unloading = asyncio.create_task(self._unload_in_turn())
        may_shrink = self._screen.may_compress or (self._log.end >= _WORTH_UNLOADING_BYTES and not watched)
        if self._run.flags[Flag.SCREEN] or (self._screen.caught_up and may_shrink):
            self._run.request_tick()

    def _on_work(self, working: bool) -> None:
        self._run.flags[Flag.SCREEN] = working
        self._run.request_tick()

    async def _finish(self) -> None:
        if self._saving:
            await asyncio.shield(self._saving)
        await self._screen.wait_until_fed()
        behind = self._log.end - self._checkpointed
        if (
            self.screen_disabled
            or behind > _ENDED_REPLAY_BYTES
            or self._log.trimmable_until(self._log.keep) > self._checkpointed
        ):
            await self._checkpoint()

    def _start_saving(self, work: Callable[[], Coroutine[None, None, object]]) -> None:
        if not self._saving and not self._run.ended.done():
            self._saving = asyncio.create_task(work())

    def _may_unload(self) -> bool:
        unused = time.monotonic() - max(self._run.io.output.last_at, self._used_at) > self._unload_after
        return unused and self._screen.caught_up and self._log.end >= _WORTH_UNLOADING_BYTES and not self._crashes

    async def _unload_in_turn(self) -> None:
        async with _UNLOAD_LOCK:
            if self._may_unload():
                self._start_saving(self._unload)
                if self._saving:
                    await asyncio.wait([self._saving])
        self._unloading = None

    async def _unload(self) -> None:
        self._unload_after = min(2 * self._unload_after, _LAST_UNLOAD_SECONDS)
        with self._screen.in_use():
            # The screen keeps the answer, and so need not be loaded again for an overview.
            await self._screen.preview(wait=None)
        if await self._checkpoint() and self._checkpointed == self._log.end:
            self._screen.unload()

    async def _checkpoint(self) -> bool:
        try:
            with self._screen.in_use():
                return self._save(self._blank() if self.screen_disabled else await self._screen.snapshot(wait=None))
        finally:
            self._checkpointed_at, self._saving = time.monotonic(), None

    def _save(self, snapshot: Snapshot) -> bool:
        # On a full disk the log is trimmed all the same, since that is what makes room.
        self._checkpointed = snapshot.offset
        try:
            save_checkpoint(self._log.folder, snapshot)
        except OSError as error:
            self._run.reporter.warn(f"its screen could not be saved ({error.strerror}), and may be incomplete later")
            return False
        return True

    def _blank(self) -> Snapshot:
        return Snapshot(self._log.end, *self._run.summary().size, b"")

    def _set_crashes(self, crashes: int) -> None:
        self._crashes = crashes
        self._run.save_extra(**{_CRASHES_KEY: crashes})

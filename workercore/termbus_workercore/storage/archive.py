"""The files of all of a worker's runs, a folder to each, and the budgets that they share."""

import shutil
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Protocol

from termbus_contracts.config import Limits
from termbus_contracts.launch import RunSummary
from termbus_runtime.files import private_folder
from termbus_workercore.storage.disk_usage import Budget, DiskUsageIndex, budget_of
from termbus_workercore.storage.output_log import OutputLog
from termbus_workercore.storage.record_store import RecordStore

# Readers of an ended run come back for page after page, and should not pay for opening it each time.
_KEPT_OPEN = 32


class RunFiles:
    def __init__(self, log: OutputLog) -> None:
        self.log = log
        self.folder = log.folder
        self.last_input = 0
        """Where the output stood at the run's last input."""

    @cached_property
    def records(self) -> RecordStore:
        return RecordStore(self.folder)


class LiveFiles(Protocol):
    """The files of a live run, which are still growing."""

    def disk_bytes(self, budget: Budget) -> int: ...

    def shrink(self, budget: Budget) -> None:
        """Give up some of the oldest part, now or as soon as that is safe."""


class Archive:
    def __init__(self, folder: Path, limits: Limits, live: set[str], on_problem: Callable[[str], None]) -> None:
        self.folder = folder
        """The worker's own, beside those of the other workers."""
        self.runs_folder = private_folder(folder / "runs")
        self.grew = False
        """Whether a run has been added since the budgets were last enforced."""
        self._limits = limits
        self._on_problem = on_problem
        self._usage = DiskUsageIndex(folder / "ledger.db", self.runs_folder, live)
        self._open: dict[str, RunFiles] = {}
        # Each of the two kinds of worker has half of the recordings' budget.
        self._budgets: dict[Budget, int] = {"log": limits.worker_log_bytes, "recording": limits.recording_bytes // 2}

    def open(self, uid: str, kind: str, end: int) -> RunFiles:
        """The files of a run whose output is known to reach `end`."""
        keep = self._limits.terminal_log_bytes if kind == "terminal" else self._limits.task_log_bytes
        return RunFiles(OutputLog(self.runs_folder / uid, keep, end, self._on_problem))

    def ended(self, uid: str, run: RunSummary) -> RunFiles:
        return self._keep_open(
            uid, self._open.pop(uid) if uid in self._open else self.open(uid, run.kind, run.end_offset)
        )

    def add(self, uid: str, files: RunFiles) -> None:
        """The run has ended, and its files will not change again."""
        files.log.close()
        self._keep_open(uid, files)
        self._usage.add(uid)
        self.grew = True

    def discard(self, uid: str) -> None:
        self._open.pop(uid, None)
        shutil.rmtree(self.runs_folder / uid, ignore_errors=True)
        for budget in self._budgets:
            self._usage.remove(uid, budget)

    def enforce(self, live: Collection[LiveFiles]) -> None:
        """Make room: from the oldest ended runs, and then from the largest live one."""
        self.grew = False
        for budget, limit in self._budgets.items():
            room = limit - sum(run.disk_bytes(budget) for run in live)
            while self._usage.total(budget) > room and (uid := self._usage.oldest(budget)):
                if not self._evict(uid, budget):
                    break
            if room < 0:
                max(live, key=lambda run: run.disk_bytes(budget)).shrink(budget)

    def close(self) -> None:
        self._usage.close()

    def _evict(self, uid: str, budget: Budget) -> bool:
        self._open.pop(uid, None)
        folder = self.runs_folder / uid
        with suppress(OSError):
            for path in list(folder.iterdir()):
                if budget_of(path.name) == budget:
                    path.unlink()
            folder.rmdir()
        return self._usage.remove(uid, budget)

    def _keep_open(self, uid: str, files: RunFiles) -> RunFiles:
        self._open[uid] = files
        if len(self._open) > _KEPT_OPEN:
            del self._open[next(iter(self._open))]
        return files

"""A task that writes straight to files, and so outlives every service. Whichever worker is there copies them."""

import asyncio
from contextlib import suppress
from pathlib import Path

from termbus_taskworker.tail import FileTail
from termbus_workercore import system
from termbus_workercore.context import WorkerContext
from termbus_workercore.io.inflight import InflightFlags
from termbus_workercore.live_run import LiveRun
from termbus_workercore.recovery.journal import Journal
from termbus_workercore.system.interface import RECORDS, BeforeExec, Child, Command, Process


class DetachedRun(LiveRun):
    def __init__(self, worker: WorkerContext, uid: str, journal: Journal, flags: InflightFlags) -> None:
        super().__init__(worker, uid, journal, flags)
        self._tails: dict[str, FileTail] = {}
        self.resources.callback(self._delete_files)

    def spawn(self, command: Command, before_exec: BeforeExec) -> Child:
        command.env["TERMBUS_DETACHED"] = "1"
        files = self._files()
        files.setdefault("stderr", files["stdout"])
        return self._follow(system.spawn_detached(command, files, self._processes.exit_file, before_exec))

    def reattach(self, process: Process, descriptors: dict[str, int]) -> Child:
        return self._follow(process)

    async def finish_output(self) -> None:
        for tail in self._tails.values():
            while tail.read(self.io.output):  # noqa: ASYNC110
                await asyncio.sleep(0)

    def _follow(self, process: Process) -> Child:
        """Go on from where the previous worker or the previous try left the files."""
        positions: dict[str, int] = dict(self.extra.get("positions", {}))
        # The previous worker may have logged more after it last saved the positions.
        for entry in self.files.log.entries(self.extra.get("logged", 0)):
            positions[entry.kind] = positions.get(entry.kind, 0) + len(entry.data)
        positions[RECORDS] = self.io.records_taken()
        self._tails = {
            stream: FileTail(stream, path, positions.get(stream, 0), self._save_positions)
            for stream, path in self._files().items()
        }
        return Child(process, dict(self._tails))

    def _save_positions(self) -> None:
        self.io.output.flush()
        positions = {stream: tail.position for stream, tail in self._tails.items()}
        self.save_extra(positions=positions, logged=self.io.output.end)

    def _files(self) -> dict[str, Path]:
        streams = ("stdout", "stderr", RECORDS) if self.spec.stderr == "separate" else ("stdout", RECORDS)
        return {stream: self.side_file(f".{stream}") for stream in streams}

    def _delete_files(self) -> None:
        for path in self._files().values():
            with suppress(OSError):
                path.unlink()

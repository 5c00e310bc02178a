"""The `port` probe: a process of the run's own tree listens on the port.

Each try only asks the system for the port's listeners. Processes are inspected when there is one: first the run's first
process and its descendants, and only then the whole tree, which takes a scan of all processes.
"""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import psutil

from termbus_workercore import system
from termbus_workercore.live_run import LiveRun
from termbus_workercore.ports import describe_holder, find_holder
from termbus_workercore.probes.prober import Pace, Prober
from termbus_workercore.system.interface import Listener

_PACE = Pace(share=0.03, shortest=0.005, longest=0.25)
# A scan can miss a server that is just making itself a daemon. So a listener that seems to be another program's is
# looked at again, after a time that doubles from the first of these to the second.
_FIRST_RESCAN_SECONDS, _LAST_RESCAN_SECONDS = 0.05, 10.0


class PortProber(Prober):
    def __init__(self, run: LiveRun, port: int, workers_folder: Path) -> None:
        super().__init__(run, f"port {port}")
        self.port = port
        self._workers_folder = workers_folder

    async def wait(self) -> bool:
        return bool(await self.own_listeners(self))

    async def own_listeners(self, prober: Prober) -> list[Listener]:
        """Wait until the tree listens. Each try that fails becomes the last result of `prober`."""
        foreign: list[Listener] = []
        rescan_at, delay = 0.0, _FIRST_RESCAN_SECONDS
        while True:
            if not (listeners := system.find_listeners(self.port)):
                foreign = []
                prober.not_yet(f"nothing listens on port {self.port}")
            elif listeners != foreign or time.monotonic() >= rescan_at:
                if own := await self._held_by_tree(listeners):
                    return own
                prober.not_yet(await asyncio.to_thread(describe_holder, self.port, listeners, self._workers_folder))
                delay = min(delay * 2, _LAST_RESCAN_SECONDS) if listeners == foreign else _FIRST_RESCAN_SECONDS
                foreign, rescan_at = listeners, time.monotonic() + delay
            await self.pause(_PACE)

    async def _held_by_tree(self, listeners: list[Listener]) -> list[Listener]:
        first = self.run.child.process
        if own := await asyncio.to_thread(
            lambda: self._held_by([first.pid, *system.known_descendants(first.pid)], listeners)
        ):
            return own
        members = await first.members(daemons=True)
        return await asyncio.to_thread(self._held_by, [member.pid for member in members], listeners)

    def _held_by(self, pids: Iterable[int], listeners: list[Listener]) -> list[Listener]:
        hidden = []
        for pid in pids:
            try:
                if own := system.held_by(pid, self.port, listeners):
                    return own
            except PermissionError:
                hidden.append(pid)
        # The sockets of a process under sudo, or with a capability, cannot be listed. Only its user can be compared.
        users = {user for pid in hidden for user in _users_of(pid)}
        likely = [listener for listener in listeners if listener.user in users]
        return likely if likely and find_holder(self.port, likely) is None else []


def _users_of(pid: int) -> tuple[int, ...]:
    with suppress(psutil.Error):
        if uids := getattr(psutil.Process(pid), "uids", None):
            return tuple(uids())
    return ()

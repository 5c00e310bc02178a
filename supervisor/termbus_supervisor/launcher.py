"""How the supervisor gets a process for a service. This is the plain way; `forking_launcher` has the one for Linux."""

from collections.abc import Sequence
from typing import BinaryIO

from termbus._bus.home import Home
from termbus_supervisor.service_process import Child, spawn


class Launcher:
    def __init__(self, home: Home) -> None:
        self._home = home

    @property
    def pid(self) -> int | None:
        """A process of the launcher's own, which only `poll` may reap."""
        return None

    @property
    def preparing(self) -> bool:
        """While this holds, a start would be slower than one that waits, or would take more memory."""
        return False

    def prepare(self) -> None:
        """Services are about to be started."""

    def launch(self, module: str, arguments: Sequence[str], output: BinaryIO) -> Child:
        return spawn(self._home, module, arguments, output)

    def poll(self, *, settled: bool) -> None:
        """`settled` says that every service is ready, so that work in the background delays none."""

    def release(self) -> None:
        """End the launcher's own process. `launch` goes on working."""

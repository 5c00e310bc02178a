"""A task on pipes."""

from termbus_workercore import system
from termbus_workercore.live_run import LiveRun
from termbus_workercore.system.interface import BeforeExec, Child, Command, Process


class PipedRun(LiveRun):
    def spawn(self, command: Command, before_exec: BeforeExec) -> Child:
        stdin, stderr = self.spec.stdin == "pipe", self.spec.stderr == "separate"
        return system.spawn_pipes(command, stdin=stdin, stderr=stderr, before_exec=before_exec)

    def reattach(self, process: Process, descriptors: dict[str, int]) -> Child | None:
        return system.adopt_pipes(process, descriptors) if "stdout" in descriptors else None

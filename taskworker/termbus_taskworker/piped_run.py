"""A task on pipes."""

from termbus_workercore import system
from termbus_workercore.live_run import LiveRun
from termbus_workercore.system.interface import BeforeExec, Child, Command, Process, TerminalRequest


class PipedRun(LiveRun):
    def spawn(self, command: Command, before_exec: BeforeExec) -> Child:
        spec = self.spec
        stdin, stderr = spec.stdin == "pipe", spec.stderr == "separate"
        terminal = None
        if spec.tty_socket:
            terminal = TerminalRequest(spec.tty_socket, spec.tty_stdin, spec.cols, spec.rows, self._warn_of_no_terminal)
        child = system.spawn_pipes(command, stdin=stdin, stderr=stderr, terminal=terminal, before_exec=before_exec)
        if child.process.command_pid != child.process.pid:
            self.save_extra(command_pid=child.process.command_pid)
        return child

    def reattach(self, process: Process, descriptors: dict[str, int]) -> Child | None:
        process.command_pid = self.extra.get("command_pid") or process.pid
        return system.adopt_pipes(process, descriptors) if "stdout" in descriptors else None

    def close_try(self) -> None:
        self.save_extra(command_pid=None)

    def _warn_of_no_terminal(self, cause: str) -> None:
        self.reporter.warn(f"it cannot prompt on /dev/tty, as its worker cannot reach the caller's terminal: {cause}")

"""Starts a child on a pseudoconsole.

This uses pywinpty's low-level PTY class, because its PtyProcess listens on a port that any local user can connect to.
"""

import asyncio
import errno
import json
import logging
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

assert sys.platform == "win32"

import _winapi

import psutil
from winpty import PTY, Backend, WinptyError

from termbus_ptyworker.system.interface import Activity, InputMode, LineRules, Probe, Terminal
from termbus_ptyworker.system.windows import elevated
from termbus_ptyworker.system.windows.resize_debouncer import ResizeDebouncer
from termbus_ptyworker.system.windows.streams import ConsoleSink, ConsoleSource
from termbus_runtime.files import write_private
from termbus_runtime.windows.jobs import Job
from termbus_workercore.system.interface import RECORDS, BeforeExec, Child, Command, Exit, Process
from termbus_workercore.system.windows.process import JobProcess, is_running
from termbus_workercore.system.windows.records import RecordsSource
from termbus_workercore.system.windows.spawning import contain, environment, executable_and_arguments, warn_of_traits

# The console's host passes output on a little after it was written, so the last of it comes after the exit.
_TAIL_QUIET_SECONDS = 1.0
_TAIL_SECONDS = 5.0

log = logging.getLogger(__name__)


class _ConsoleProcess(JobProcess):
    output: ConsoleSource

    async def wait(self) -> Exit:
        exit_status = await super().wait()
        loop = asyncio.get_running_loop()
        exited_at = loop.time()
        while not self.output.exhausted.is_set():
            until = min(max(self.output.last_output_at, exited_at) + _TAIL_QUIET_SECONDS, exited_at + _TAIL_SECONDS)
            if until <= loop.time():
                break
            with suppress(TimeoutError):
                await asyncio.wait_for(self.output.exhausted.wait(), until - loop.time())
        return exit_status


class _ConsoleProbe:
    """A console tells nothing about its programs, and none of them can suspend itself."""

    def has_unread_input(self) -> bool:
        return False

    first_is_in_foreground = is_stopped = awaits_continue = is_blocked_reading = has_unread_input

    def foreground_argv(self) -> list[str]:
        return []

    def foreground_commands(self) -> list[list[str]]:
        return []

    def activity(self) -> Activity:
        return Activity.UNKNOWN

    def resume(self) -> None:
        pass


class _WindowsTerminal:
    def __init__(self, pty: PTY, size: tuple[int, int], records: RecordsSource) -> None:
        assert pty.pid is not None
        # pywinpty's own handle keeps the pid from being used again.
        handle = _winapi.OpenProcess(_winapi.PROCESS_ALL_ACCESS, False, pty.pid)
        process = _ConsoleProcess(pty.pid, handle, _contain_tree(pty.pid, handle))
        process.output = ConsoleSource(pty, lambda suspended: process.suspend("output", suspended))
        sink = ConsoleSink(pty)
        self._debouncer = ResizeDebouncer(size, sink.resize)
        self.child = Child(process, {"pty": process.output, RECORDS: records}, sink)
        self.probe: Probe = _ConsoleProbe()

    def resize(self, cols: int, rows: int) -> None:
        self._debouncer.request((cols, rows))

    def signal_foreground(self, signal: str) -> None:
        self.child.process.signal(signal)

    def may_signal(self) -> bool:
        return True

    def line_rules(self) -> LineRules | None:
        return None

    def input_mode(self) -> InputMode:
        """A console's modes cannot be seen from outside it."""
        return InputMode.UNKNOWN


def adopt_terminal(process: Process, descriptors: dict[str, int]) -> Terminal | None:
    """Always None: a pseudoconsole closes with the worker that made it."""
    return None


def spawn_terminal(
    command: Command, cols: int, rows: int, elevate_through: Path | None, before_exec: BeforeExec
) -> Terminal:
    """`elevate_through` asks for elevation. It is a private file that passes the command to the elevated process."""
    before_exec(None, {})
    warn_of_traits(command)
    executable, arguments = executable_and_arguments(command)
    with ExitStack() as on_failure:
        records = RecordsSource()
        on_failure.callback(records.close)
        env = environment(command, records.name)
        if elevate_through:
            launch = {"executable": executable, "rest": arguments, "cwd": command.cwd, "env": env}
            write_private(elevate_through, json.dumps(launch).encode())
            executable, *argv = [sys.executable, "-I", elevated.__file__, str(elevate_through)]
            arguments = subprocess.list2cmdline(argv)
        block = "".join(f"{name}={value}\0" for name, value in env.items())
        try:
            pty = _spawn(executable, arguments, command.cwd, block, (cols, rows))
        except WinptyError as error:
            raise OSError(errno.EIO, str(error).strip() or "the pseudoconsole failed") from None
        terminal = _WindowsTerminal(pty, (cols, rows), records)
        on_failure.pop_all()
    return terminal


def _spawn(executable: str, arguments: str, cwd: str, block: str, size: tuple[int, int]) -> PTY:
    try:
        pty = PTY(*size, backend=Backend.ConPTY)
    except WinptyError as error:
        log.warning("ConPTY is not available (%s), so this run gets WinPTY, which has fewer colours", error)
        pty = PTY(*size, backend=Backend.WinPTY)
        pty.spawn(executable, f'"{executable}" {arguments}', cwd, block)
    else:
        # For ConPTY, pywinpty joins the two into the command line as they are.
        pty.spawn(f'"{executable}"', arguments or None, cwd, block)
    return pty


def _contain_tree(pid: int, handle: int) -> Job | None:
    """Puts the process in a job, with any children that it has already: pywinpty cannot start it suspended."""
    if not is_running(handle) or not (job := contain(handle)):
        return None
    with suppress(psutil.Error):
        for child in psutil.Process(pid).children(recursive=True):
            try:
                child_handle = _winapi.OpenProcess(_winapi.PROCESS_ALL_ACCESS, False, child.pid)
                try:
                    job.add(child_handle)
                finally:
                    _winapi.CloseHandle(child_handle)
            except OSError as error:
                if child.is_running() and child.pid not in job.pids():
                    log.warning("process %d is outside its run's Job Object, so a stop misses it: %s", child.pid, error)
    return job

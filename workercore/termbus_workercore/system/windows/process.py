"""A run's first process and its job: waiting for it, and giving signals their nearest meaning on Windows."""

import asyncio
import ctypes
import os
import sys
import time
from contextlib import suppress
from pathlib import Path

assert sys.platform == "win32"

import _winapi

import psutil

from termbus_contracts.errors import TermbusError
from termbus_runtime.identity import process_identity
from termbus_runtime.windows import kernel
from termbus_runtime.windows.handles import signalled
from termbus_runtime.windows.jobs import Job
from termbus_workercore.system.interface import Exit, Process, is_live
from termbus_workercore.system.windows import interrupter
from termbus_workercore.system.windows.shells import system_program
from termbus_workercore.system.windows.spawning import ISOLATED_PYTHON, inheritable, start_hidden

TERMINATED = 137
"""The exit code that a terminated process gets: what a POSIX shell reports after SIGKILL."""

_CTRL_C, _CTRL_BREAK = 0, 1
_EVENTS = {"SIGINT": _CTRL_C, "SIGTERM": _CTRL_BREAK, "SIGHUP": _CTRL_BREAK, "SIGQUIT": _CTRL_BREAK}
_QUERY_LIMITED_INFORMATION = 0x1000
_MAX_PATH_CHARACTERS = 32_768
# SIGHUP terminates these outright: an interactive shell ignores both console events, and has nothing to save.
_SHELLS = ("cmd.exe", "powershell.exe", "pwsh.exe")
# More pids than this would not fit a command line, and the first few are on the console if any is.
_MAX_ATTACH_ATTEMPTS = 32
# taskkill can find a tree only while its root is alive. So it gets this long before we kill the known members.
_TASKKILL_SECONDS = 2.0


class JobProcess:
    pidfd: int | None = None

    def __init__(self, pid: int, handle: int | None, job: Job | None, exit_file: Path | None = None) -> None:
        """`handle` is None if the process is gone already. While a handle is open, Windows does not reuse the pid."""
        self.pid = self.command_pid = pid
        self.identity = process_identity(pid) or "" if handle else ""
        self._handle = handle
        self._job = job
        self._exit_file = exit_file
        self._suspended: dict[str, set[psutil.Process]] = {}
        self._taskkill_until = 0.0

    async def wait(self) -> Exit:
        if self._handle:
            await signalled(self._handle)
            return Exit(code=_winapi.GetExitCodeProcess(self._handle))
        with suppress(OSError, ValueError):
            if self._exit_file:
                return Exit(code=int(self._exit_file.read_bytes()))
        return Exit()

    async def members(self, *, daemons: bool) -> list[psutil.Process]:
        # Nothing leaves a job, so there are no daemons to tell apart.
        return self._members() if self._job else await asyncio.to_thread(self._members)

    async def has_leftovers(self) -> bool:
        return bool(self._job and self._members())

    def signal_tree(self, signal: str, members: list[psutil.Process]) -> list[psutil.Process]:
        if signal == "SIGKILL":
            return self._terminate(members)
        self.suspend("signal", False)
        if signal == "SIGHUP" and self._handle and _image_name(self.pid) in _SHELLS:
            with suppress(OSError):
                _winapi.TerminateProcess(self._handle, TERMINATED)
        # If it cannot be sent, the last of the stop signals still ends the run.
        with suppress(OSError):
            _interrupt(_EVENTS.get(signal, _CTRL_BREAK), members)
        return []

    def signal(self, signal: str) -> None:
        if signal == "SIGKILL":
            self._terminate(self._members())
        elif signal in ("SIGSTOP", "SIGTSTP", "SIGCONT"):
            self.suspend("signal", signal != "SIGCONT")
        elif signal in _EVENTS:
            try:
                _interrupt(_EVENTS[signal], self._members())
            except OSError as error:
                raise TermbusError("UNAVAILABLE", f"{signal} could not be sent: {error.strerror}") from None
        else:
            known = ", ".join([*_EVENTS, "SIGKILL", "SIGSTOP", "SIGCONT"])
            raise TermbusError("INVALID", f"Windows has nothing like {signal}: use one of {known}")

    def suspend(self, reason: str, suspended: bool) -> None:
        """Windows counts suspensions, so the tree runs again only when each reason has been taken back."""
        held = self._suspended.pop(reason, set())
        for process in set(self._members()) - held if suspended else held:
            with suppress(psutil.Error, OSError):
                process.suspend() if suspended else process.resume()
                held = held | {process}
        if suspended:
            self._suspended[reason] = held

    def release(self) -> None:
        if self._job:
            self._job.close()
        if self._handle:
            _winapi.CloseHandle(self._handle)
        self._job = self._handle = None

    def _members(self) -> list[psutil.Process]:
        found = []
        for pid in self._job.pids() if self._job else self._descendant_pids():
            # A console's host belongs to the job as well, and leaves a moment after the console's last program.
            with suppress(psutil.Error):
                if _image_name(pid) != "conhost.exe":
                    found.append(psutil.Process(pid))
        return [process for process in found if is_live(process)]

    def _descendant_pids(self) -> list[int]:
        with suppress(psutil.Error):
            if self._handle:
                return [self.pid, *(child.pid for child in psutil.Process(self.pid).children(recursive=True))]
        return []

    def _terminate(self, members: list[psutil.Process]) -> list[psutil.Process]:
        if self._job:
            contained = set(self._job.pids())
            self._job.terminate(TERMINATED)
            # Members outside the job were started before their parent was added to it.
            return _kill_each([process for process in members if process.pid not in contained])
        if self._handle and not self._taskkill_until and is_running(self._handle):
            # taskkill inherits the handle, so the pid cannot be reused while it works.
            with suppress(OSError), inheritable([self._handle]) as held:
                start_hidden([system_program("taskkill.exe"), "/T", "/F", "/PID", str(self.pid)], held)
                self._taskkill_until = time.monotonic() + _TASKKILL_SECONDS
                asyncio.get_running_loop().call_later(_TASKKILL_SECONDS, _kill_each, members)
        return _kill_each(members) if time.monotonic() >= self._taskkill_until else []


def is_running(handle: int) -> bool:
    return _winapi.WaitForSingleObject(handle, 0) != _winapi.WAIT_OBJECT_0


def job_name(uid: str) -> str:
    """The name of a detached run's job, by which a later worker opens it. Other runs' jobs have no name."""
    return f"Global\\termbus-run-{uid}"


def adopt_process(uid: str, pid: int, identity: str, exit_file: Path, pidfd: int | None = None) -> Process:
    """A process that an earlier worker started. Unless it is detached, it ended with that worker."""
    handle = job = None
    with suppress(OSError):
        job = Job.open(job_name(uid))
    with suppress(OSError):
        handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE | _QUERY_LIMITED_INFORMATION, False, pid)
    # The identity is checked after the handle is opened, so the pid cannot be reused in between.
    if handle and process_identity(pid) != identity:
        _winapi.CloseHandle(handle)
        handle = None
    return JobProcess(pid, handle, job, exit_file)


def _kill_each(processes: list[psutil.Process]) -> list[psutil.Process]:
    """Kills the processes, and gives those for which access was denied."""
    denied = []
    for process in processes:
        try:
            process.kill()
        except psutil.AccessDenied:
            denied.append(process)
        except psutil.Error:
            continue
    return denied


def _interrupt(event: int, members: list[psutil.Process]) -> None:
    pids = [str(process.pid) for process in members[:_MAX_ATTACH_ATTEMPTS]]
    start_hidden([*ISOLATED_PYTHON, interrupter.__file__, str(event), *pids])


def _image_name(pid: int) -> str:
    with suppress(OSError):
        handle = _winapi.OpenProcess(_QUERY_LIMITED_INFORMATION, False, pid)
        try:
            path, size = ctypes.create_unicode_buffer(_MAX_PATH_CHARACTERS), ctypes.c_uint32(_MAX_PATH_CHARACTERS)
            kernel.query_image_name(handle, 0, path, ctypes.byref(size))
            return os.path.basename(path.value).lower()
        finally:
            _winapi.CloseHandle(handle)
    return ""

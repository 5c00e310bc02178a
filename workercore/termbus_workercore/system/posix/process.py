"""A run's first process, which leads a session of its own: waiting for it, and signalling its descendants."""

import math
import os
import signal as signals
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

assert sys.platform != "win32"

import psutil

from termbus_runtime.identity import process_identity
from termbus_workercore.system.interface import Exit, Process
from termbus_workercore.system.posix import exits
from termbus_workercore.system.posix.process_table import scan, session_may_have_others


class _Leader:
    def __init__(self, uid: str, pid: int, identity: str, pidfd: int | None) -> None:
        self.pid = self.command_pid = pid
        self.identity = identity
        self.pidfd = pidfd
        self._uid = uid
        self._spawned_at = -math.inf

    async def members(self, *, daemons: bool) -> list[psutil.Process]:
        table = await scan()
        session = table.sessions.get(self.pid, []) if self._owns_its_pid() else []
        return table.with_descendants([*session, *(table.of_run(self._uid) if daemons else [])])

    async def has_leftovers(self) -> bool:
        return session_may_have_others(self.pid, time.monotonic() - self._spawned_at)

    def signal_tree(self, signal: str, members: list[psutil.Process]) -> list[psutil.Process]:
        number = signals.Signals[signal]
        # One call for the group, so that a wrapper cannot start a child between its own signal and that child's.
        grouped = self._owns_its_group() and _signal_group(self.command_pid, number)
        denied = []
        for process in members:
            try:
                in_group = grouped and os.getpgid(process.pid) == self.command_pid
                # psutil checks that the pid still belongs to the same process.
                process.send_signal(0 if in_group else number)
                if process.status() == psutil.STATUS_STOPPED and number != signals.SIGSTOP:
                    process.resume()
            except (psutil.AccessDenied, PermissionError):
                denied.append(process)
            except (psutil.NoSuchProcess, ProcessLookupError):
                continue
        return denied

    def signal(self, signal: str) -> None:
        if self._owns_its_group():
            with suppress(ProcessLookupError):
                os.killpg(self.command_pid, signals.Signals[signal])

    def release(self) -> None:
        if self.pidfd is not None:
            os.close(self.pidfd)
            self.pidfd = None

    def _owns_its_group(self) -> bool:
        if self.command_pid != self.pid:
            # The session's leader reaps the command, whose pid is free for another process once its group is empty.
            with suppress(ProcessLookupError):
                return os.getsid(self.command_pid) == self.pid and self._owns_its_pid()
        return self._owns_its_pid()

    def _owns_its_pid(self) -> bool:
        """Whether the session and the process group that have this pid as their id are surely this run's."""
        raise NotImplementedError


class OwnProcess(_Leader):
    """Our child. It stays a zombie until it is released, so its exit code outlives a crash of the worker."""

    def __init__(self, uid: str, pid: int, handle: subprocess.Popen[bytes] | None = None) -> None:
        super().__init__(uid, pid, process_identity(pid) or "", exits.open_pidfd(pid))
        self._handle = handle
        self._spawned_at = time.monotonic()

    async def wait(self) -> Exit:
        return exits.as_exit(await exits.own_returncode(self.pid, self.pidfd))

    def release(self) -> None:
        super().release()
        if self._handle:
            self._handle.poll()
        else:
            with suppress(ChildProcessError):
                os.waitpid(self.pid, os.WNOHANG)

    def _owns_its_pid(self) -> bool:
        return True


class _AdoptedProcess(_Leader):
    """Someone else's child. Whoever reaps it leaves its return code in a file first."""

    def __init__(self, uid: str, pid: int, identity: str, exit_file: Path, pidfd: int | None) -> None:
        super().__init__(uid, pid, identity, exits.open_pidfd(pid) if pidfd is None else pidfd)
        self._exit_file = exit_file
        # Checked after opening a pidfd, which then cannot be a later process's.
        self._found_alive = process_identity(pid) == identity
        if pidfd is None and not self._found_alive:
            self.release()

    async def wait(self) -> Exit:
        return exits.as_exit(await exits.adopted_returncode(self.pid, self.identity, self.pidfd, self._exit_file))

    def _owns_its_pid(self) -> bool:
        # The kernel reuses no pid while its session has members. But if the process was gone before the adoption, its
        # session may have emptied long ago, and the pid may be another's: then only the run's mark is trusted.
        return self._found_alive and process_identity(self.pid) in (self.identity, None)

    async def members(self, *, daemons: bool) -> list[psutil.Process]:
        if self._found_alive or daemons:
            return await super().members(daemons=daemons)
        table = await scan()
        session = set(table.sessions.get(self.pid, ()))
        return table.with_descendants(session.intersection(table.of_run(self._uid)))


def adopt_process(uid: str, pid: int, identity: str, exit_file: Path, pidfd: int | None = None) -> Process:
    """A process that the previous worker started. A `pid` of 0 stands for one that is known only by its run's mark."""
    return _AdoptedProcess(uid, pid, identity, exit_file, pidfd)


def _signal_group(group: int, number: int) -> bool:
    try:
        os.killpg(group, number)
    except OSError:
        return False
    return True

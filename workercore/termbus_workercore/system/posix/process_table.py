"""The system's processes at one moment: by parent, by session, and by the run that they descend from."""

import asyncio
import logging
import os
import sys
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

assert sys.platform != "win32"

import psutil

from termbus_runtime.files import read_bytes
from termbus_runtime.run_mark import UID_VARIABLE, mark_of_process, mark_of_run
from termbus_workercore.system.interface import is_live

# A process that forks and exits during a scan hides its child from it, so the pids are listed again, up to this often.
_MAX_LISTINGS = 8
# A whole scan can fail for a moment, as when descriptors or memory are short. After these retries its error is raised.
_RETRIES, _RETRY_SECONDS = 3, 0.1
# In this time the pids cannot have come all the way round: there are at least 32,768 by default.
_YOUNG_SECONDS = 0.1
_FEW_PIDS = 64
_OUT_OF_REACH = (psutil.NoSuchProcess, psutil.AccessDenied, ProcessLookupError, FileNotFoundError, PermissionError)

log = logging.getLogger(__name__)


class ProcessTable:
    def __init__(self) -> None:
        self.processes: dict[int, psutil.Process] = {}
        self.children: dict[int, list[int]] = defaultdict(list)
        self.sessions: dict[int, list[int]] = defaultdict(list)
        self._by_mark: dict[int, list[int]] = defaultdict(list)
        self._unreadable: set[int] = set()
        self._reapers = {1, os.getppid()}
        # This worker has a run's mark while it starts that run.
        seen = {os.getpid()}
        for _ in range(_MAX_LISTINGS):
            if not (fresh := set(psutil.pids()) - seen):
                break
            seen.update(pid for pid in fresh if self._try_to_add(pid))

    def of_run(self, uid: str) -> list[int]:
        return self._by_mark.get(mark_of_run(uid), [])

    def with_descendants(self, pids: Iterable[int]) -> list[psutil.Process]:
        found = list(dict.fromkeys(pids))
        seen = set(found)
        for pid in found:
            fresh = [child for child in self.children.get(pid, ()) if child not in seen]
            seen.update(fresh)
            found += fresh
        if unreadable := seen & self._unreadable - self.processes.keys():
            raise OSError(f"process {min(unreadable)} cannot be read")
        return [self.processes[pid] for pid in found if pid in self.processes]

    def _try_to_add(self, pid: int) -> bool:
        """False if the process should be tried again. One that cannot be read must not hide the others."""
        try:
            self._unreadable.discard(pid)
            self._add(pid)
        except _OUT_OF_REACH:
            pass
        except Exception as error:
            log.info("process %d could not be read: %r", pid, error)
            self._unreadable.add(pid)
        return pid not in self._unreadable

    def _add(self, pid: int) -> None:
        self.sessions[os.getsid(pid)].append(pid)
        if not is_live(process := psutil.Process(pid)):
            return
        self.children[parent := process.ppid()].append(pid)
        self.processes[pid] = process
        mark = mark_of_process(pid)
        # The variable stands in where there is no mark. It can be copied to a process that the run did not fork, as by
        # tmux or `at`, but such a process has a parent of its own.
        if mark is None and parent in self._reapers and (uid := process.environ().get(UID_VARIABLE)):
            mark = mark_of_run(uid)
        if mark is not None:
            self._by_mark[mark].append(pid)


class _SharedScan:
    """Shares one scan among all who ask at about the same time, as a thousand runs do at `down`."""

    def __init__(self) -> None:
        self._latest: asyncio.Task[ProcessTable] | None = None
        self._begun = True

    async def scan(self) -> ProcessTable:
        """A table whose scan began after this call."""
        if self._latest is None or self._begun:
            self._begun = False
            self._latest = asyncio.create_task(self._after(self._latest))
        return await asyncio.shield(self._latest)

    async def _after(self, previous: asyncio.Task[ProcessTable] | None) -> ProcessTable:
        if previous and not previous.done():
            await asyncio.wait([previous])
        self._begun = True
        try:
            for _ in range(_RETRIES):
                with suppress(Exception):
                    return await asyncio.to_thread(ProcessTable)
                await asyncio.sleep(_RETRY_SECONDS)
            return await asyncio.to_thread(ProcessTable)
        finally:
            if self._latest is asyncio.current_task():
                self._latest = None


scan = _SharedScan().scan


def session_may_have_others(leader: int, age: float) -> bool:
    """Whatever a leader has started has a later pid. So for a young one, Linux's latest pid spares listing them all."""
    checked = leader
    while age < _YOUNG_SECONDS and checked <= (latest := _latest_pid()) <= leader + _FEW_PIDS:
        if latest == checked:
            return False
        if _any_in_session(range(checked + 1, latest + 1), leader):
            return True
        checked = latest
    try:
        return _any_in_session(psutil.pids(), leader)
    except Exception:
        return True


def _latest_pid() -> int:
    """0 where the system does not tell."""
    try:
        return int(read_bytes("/proc/sys/kernel/ns_last_pid"))
    except (OSError, ValueError):
        return 0


def _any_in_session(pids: Iterable[int], leader: int) -> bool:
    for pid in pids:
        try:
            if pid != leader and os.getsid(pid) == leader:
                return True
        except OSError:
            continue
    return False

"""Which services are running: each holds a lock, and has an info file whose modification time is its heartbeat.

Files work without a supervisor or a broker, and touching one needs no room on the disk.
"""

import os
import time
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec
from filelock import FileLock, Timeout
from msgspec import Struct, field

from termbus._bus.home import Home
from termbus_runtime.files import is_same_file, open_private, private_folder
from termbus_runtime.identity import process_identity

# Info files are padded to one size and rewritten in place, so that a service can be replaced on a full disk.
_INFO_BYTES = 2048

ShutdownMode = Literal["stop", "hand_over"]
"""`stop` ends what the service owns. `hand_over` leaves it running, for a successor."""


class ServiceInfo(Struct):
    name: str
    kind: str
    pid: int
    identity: str = field(name="birth")
    """Tells its process from a later one with the same pid."""
    started_at: float = 0.0
    ready: bool = False
    restarts: dict[str, int] = {}
    """The supervisor's count for each service."""
    refusal: str | None = None
    """Why it did not hand over when it was last asked to."""
    refusal_count: int = 0
    """Lets whoever asks for a hand-over tell a new refusal from an earlier one."""
    problem: str | None = None
    """For `termbus status`, from a service that sends the broker no problems."""
    completed: ShutdownMode | None = None
    """The shutdown that it has carried out, written just before it exits. The first release never writes this."""

    @property
    def alive(self) -> bool:
        return process_identity(self.pid) == self.identity


class ServiceLock:
    """The lock that makes this process the only service called `name`, and its info file."""

    def __init__(self, home: Home, name: str, kind: str) -> None:
        self.info = ServiceInfo(name, kind, os.getpid(), process_identity(os.getpid()) or "", time.time())
        self._path = _info_path(home, name)
        self._lock_path = home.services / f"{name}.lock"
        self._lock = FileLock(self._lock_path, mode=0o600, thread_local=False)
        self._locked_file: os.stat_result | None = None

    @property
    def held(self) -> bool:
        """A lock on a file that has been removed keeps nobody out."""
        return self._locked_file is not None and is_same_file(self._lock_path, self._locked_file)

    def claim(self, timeout: float = 0) -> bool:
        try:
            self._lock.acquire(timeout=timeout)
        except Timeout:
            return False
        self._locked_file = self._lock_path.stat()
        self.write()
        return True

    def renew(self) -> bool:
        """Make the two files again if they have been removed. False if another process has taken the name meanwhile."""
        if not self.held:
            self._locked_file = None
            self._lock.release()
            for folder in (self._path.parent.parent, self._path.parent):
                private_folder(folder)
            return self.claim()
        if not self._path.exists():
            self.write()
        return True

    def write(self) -> None:
        """Without the lock this does nothing, since the info file may be another process's by now."""
        if self.held:
            with open(open_private(self._path, os.O_WRONLY | os.O_CREAT), "wb") as file:
                file.write(msgspec.json.encode(self.info).ljust(_INFO_BYTES))

    def heartbeat(self) -> bool:
        """False if it could not be written."""
        try:
            os.utime(self._path)
        except OSError:
            return False
        return True


@cache
def _info_path(home: Home, name: str) -> Path:
    return home.services / f"{name}.json"


def read_info(home: Home, name: str) -> ServiceInfo | None:
    """The info of the last process that had this name, which may have exited.

    A file that is there and cannot be read raises OSError, since its service may well be running.
    """
    try:
        return msgspec.json.decode(_info_path(home, name).read_bytes(), type=ServiceInfo)
    except (FileNotFoundError, NotADirectoryError, ValueError, msgspec.DecodeError):
        return None


def find_service(home: Home, name: str) -> ServiceInfo | None:
    info = read_info(home, name)
    return info if info and info.alive else None


def find_services(home: Home) -> list[ServiceInfo]:
    names = sorted(path.stem for path in home.services.glob("*.json"))
    return [info for name in names if (info := find_service(home, name))]


def last_heartbeat(home: Home, name: str) -> float:
    try:
        return _info_path(home, name).stat().st_mtime
    except OSError:
        return 0.0

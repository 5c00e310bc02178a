"""Which services are running: each holds a lock, and keeps a card whose modification time is its heartbeat.

Files work without a supervisor or a broker, and touching one needs no room on the disk.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout
from msgspec import Struct

from termbus._internal.home import Home, open_private
from termbus._internal.identity import birth

# Cards are padded to one size and rewritten in place, so that a service can be replaced on a full disk.
_CARD_BYTES = 2048


class Card(Struct):
    name: str
    kind: str
    pid: int
    birth: str
    started_at: float = 0.0
    ready: bool = False
    restarts: dict[str, int] = {}
    """The supervisor's count for each service."""

    @property
    def alive(self) -> bool:
        return birth(self.pid) == self.birth


class Presence:
    """This process's claim to be the service `name`."""

    def __init__(self, home: Home, name: str, kind: str) -> None:
        self.card = Card(name, kind, os.getpid(), birth(os.getpid()) or "", time.time())
        self._path = _card_path(home, name)
        self._lock = FileLock(home.services / f"{name}.lock", mode=0o600, thread_local=False)

    def claim(self, patience: float = 0) -> bool:
        try:
            self._lock.acquire(timeout=patience)
        except Timeout:
            return False
        self.write()
        return True

    def write(self) -> None:
        with open(open_private(self._path, os.O_WRONLY | os.O_CREAT), "wb") as file:
            file.write(msgspec.json.encode(self.card).ljust(_CARD_BYTES))

    def beat(self) -> None:
        with suppress(OSError):
            os.utime(self._path)


def _card_path(home: Home, name: str) -> Path:
    return home.services / f"{name}.json"


def find_service(home: Home, name: str) -> Card | None:
    try:
        card = msgspec.json.decode(_card_path(home, name).read_bytes(), type=Card)
    except (OSError, ValueError, msgspec.DecodeError):
        return None
    return card if card.alive else None


def find_services(home: Home) -> list[Card]:
    names = sorted(path.stem for path in home.services.glob("*.json"))
    return [card for name in names if (card := find_service(home, name))]


def last_beat(home: Home, name: str) -> float:
    try:
        return _card_path(home, name).stat().st_mtime
    except OSError:
        return 0.0

"""The worker's connection to the supervisor's descriptor store.

A PTY or a pipe closes when its last holder does. So the supervisor holds a copy of each run's descriptors, and gives
them to the next worker if this one dies.

Without a supervisor everything here does nothing, and the worker's death loses its runs.
"""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from termbus._bus.home import Home
from termbus_contracts.errors import TermbusError
from termbus_runtime import fd_store
from termbus_runtime.fd_store import StoredDescriptors
from termbus_workercore import system

# The supervisor answers at once, unless it is in the middle of replacing itself.
_CLAIM_SECONDS = 4.0
# So does `termbus restart`, unless it has been suspended.
_STANDBY_SECONDS = 2.0


class DescriptorStoreClient:
    def __init__(self, home: Home, worker: str) -> None:
        self._home = home
        self._worker = worker
        self._loop = asyncio.get_running_loop()
        self._connection: socket.socket | None = None
        self._stored: dict[str, StoredDescriptors] = {}
        self._unsent: dict[str, None] = {}

    @property
    def holds_everything(self) -> bool:
        return self._connection is not None and not self._unsent

    def claim(self) -> dict[str, StoredDescriptors]:
        """What the previous worker stored. The caller must call `store` or `remove` for each key."""
        claimed: dict[str, StoredDescriptors] = {}
        if connection := self._connect(fd_store.store_path, _CLAIM_SECONDS):
            if not _receive_all(connection, claimed):
                # To go on would be to take the missing runs for lost, and to end them.
                raise TermbusError("UNAVAILABLE", "the supervisor has not given back the descriptors of the runs")
            self._use(connection)
        if standby := self._connect(fd_store.standby_path, _STANDBY_SECONDS):
            with standby:
                _receive_all(standby, claimed)
        return claimed

    def copy_to_standby(self) -> None:
        """Call this last in a hand-over. The runs then outlast a supervisor that dies before the next worker starts."""
        if standby := self._connect(fd_store.standby_path, _STANDBY_SECONDS):
            with standby, suppress(OSError):
                # Closing a socket with unread messages resets it, and the store would lose what was sent.
                _receive_all(standby, {})
                for entry in self._stored.values():
                    fd_store.send(standby, entry)

    def reconnect(self) -> None:
        """Connect to a supervisor that has started since the last try, and send it everything."""
        if self._connection is None and (connection := self._connect(fd_store.store_path, 0)):
            self._unsent |= dict.fromkeys(self._stored)
            self._use(connection)

    def store(self, entry: StoredDescriptors) -> None:
        self._stored[entry.uid] = entry
        self._sync(entry.uid)

    def remove(self, uid: str) -> None:
        """Call this before closing the descriptors."""
        self._stored.pop(uid, None)
        self._sync(uid)

    def _connect(self, path: Callable[[Home], Path], timeout: float) -> socket.socket | None:
        if not fd_store.SUPPORTED:
            return None
        connection = fd_store.open_socket()
        try:
            connection.settimeout(timeout)
            connection.connect(str(path(self._home)))
            fd_store.send(connection, StoredDescriptors(self._worker))
        except OSError:
            connection.close()
            return None
        return connection

    def _use(self, connection: socket.socket) -> None:
        connection.setblocking(False)
        self._connection = connection
        self._loop.add_reader(connection, self._on_readable, connection)
        self._sync(fd_store.END.uid)

    def _on_readable(self, connection: socket.socket) -> None:
        """After a reconnection the supervisor lists what it still stores, and some of those runs may have ended."""
        try:
            entry = fd_store.receive(connection)
        except BlockingIOError:
            return
        except OSError:
            self._disconnect(connection)
            return
        entry.close()
        if entry != fd_store.END and entry.uid not in self._stored:
            self._sync(entry.uid)

    def _sync(self, uid: str) -> None:
        if self._connection:
            self._unsent[uid] = None
            self._flush()

    def _flush(self) -> None:
        if not (connection := self._connection):
            return
        try:
            for uid in list(self._unsent):
                fd_store.send(connection, self._stored.get(uid) or StoredDescriptors(uid))
                del self._unsent[uid]
        except BlockingIOError:
            self._loop.add_writer(connection, self._on_writable, connection)
        except OSError:
            self._disconnect(connection)

    def _on_writable(self, connection: socket.socket) -> None:
        self._loop.remove_writer(connection)
        self._flush()

    def _disconnect(self, connection: socket.socket) -> None:
        self._loop.remove_reader(connection)
        self._loop.remove_writer(connection)
        connection.close()
        self._connection = None
        self._unsent.clear()


def _receive_all(connection: socket.socket, entries: dict[str, StoredDescriptors]) -> bool:
    """Add what a store lists to `entries`, in place of any with the same key. False if it stops answering."""
    try:
        while (entry := fd_store.receive(connection)) != fd_store.END:
            if entry.uid in entries:
                entries[entry.uid].close()
            entries[entry.uid] = entry
            system.raise_nofile_limit()
    except TimeoutError:
        return False
    except OSError:
        pass
    return True

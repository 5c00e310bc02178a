"""The descriptor store: the supervisor keeps a copy of each run's descriptors, and never reads or writes them.

A PTY or a pipe closes with its last descriptor, so the copies keep a run alive while its worker is replaced.
`termbus_runtime.fd_store` describes the messages.
"""

import asyncio
import os
import socket
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from termbus_runtime import fd_store
from termbus_runtime.fd_store import StoredDescriptors
from termbus_runtime.files import open_private
from termbus_runtime.open_files import RESERVED_DESCRIPTORS, descriptor_limit
from termbus_supervisor import interrupted_start

StoreContents = dict[str, dict[str, StoredDescriptors]]
"""By worker, then by uid."""

# In a burst of starts, waking for each message would take the processor from the worker. Descriptors are as safe in
# the socket as they are here, so messages are left there this long, and read together.
_BATCH_SECONDS = 0.02
# But a run sees its stdin end only once the copy here is closed. So there are no batches for this long after
# a stdin is stored. One that ends later can wait for a batch.
_AFTER_STDIN_SECONDS = 5.0


@dataclass(eq=False)
class _Peer:
    connection: socket.socket
    worker: str | None = None
    unsent: deque[str] = field(default_factory=deque)
    """The uids whose descriptors have yet to be sent back to this worker."""
    caught_up: bool = False
    """Whether the worker has sent all that it had when it connected."""


class DescriptorStore:
    def __init__(self, path: Path | None, contents: StoreContents) -> None:
        """`path` is None on a system that cannot pass descriptors, where the store stays empty."""
        self.contents: StoreContents = defaultdict(dict, contents)
        self.on_full: Callable[[], None] = lambda: None
        """Called when a run's descriptors had to be closed, for lack of room."""
        self._path = path
        self._loop = asyncio.get_running_loop()
        self._peers: list[_Peer] = []
        self._listener: socket.socket | None = None
        self._batch_from = 0.0
        self.listen()

    def listen(self) -> None:
        """Make the socket's file anew. Workers that are connected stay so."""
        self._stop_listening()
        if self._path:
            self._path.unlink(missing_ok=True)
            self._listener = fd_store.open_socket()
            self._listener.bind(str(self._path))
            self._listener.listen()
            self._listener.setblocking(False)
            self._loop.add_reader(self._listener, self._accept, self._listener)

    def entries(self) -> Iterator[StoredDescriptors]:
        return (entry for entries in self.contents.values() for entry in entries.values())

    def has_all_of(self, worker: str) -> bool:
        return not self._path or any(peer.worker == worker and peer.caught_up for peer in self._peers)

    def store_exit(self, pid: int, returncode: int) -> None:
        """If `pid` is a run's, leave its return code where its worker will look."""
        self._read_pending()
        for entry in self.entries():
            interrupted_start.before_reaping(entry, pid)
        for entry in (entry for entry in self.entries() if entry.pid == pid):
            entry.pid = 0
            with suppress(OSError), open(open_private(entry.exit_file, os.O_WRONLY | os.O_CREAT), "wb") as file:
                # A code that is there already is the run's own, and this is a later process that got the same pid.
                if not os.fstat(file.fileno()).st_size:
                    file.write(b"%d" % returncode)

    def _read_pending(self) -> None:
        """Read every message that is waiting, including those of workers that have since died."""
        for peer in list(self._peers):
            self._read_all(peer)

    def close(self) -> None:
        """The descriptors stay open. Workers connect to the next store by themselves, and send it what has changed."""
        self._read_pending()
        for peer in list(self._peers):
            self._disconnect(peer)
        self._stop_listening()

    def _stop_listening(self) -> None:
        if self._listener:
            self._loop.remove_reader(self._listener)
            self._listener.close()
            self._listener = None

    def _accept(self, listener: socket.socket) -> None:
        with suppress(OSError):
            peer = _Peer(listener.accept()[0])
            peer.connection.setblocking(False)
            self._read_pending()
            self._peers.append(peer)
            self._loop.add_reader(peer.connection, self._read_batch, peer)

    def _read_batch(self, peer: _Peer) -> None:
        busy = self._read_all(peer) and time.monotonic() >= self._batch_from
        if peer not in self._peers:
            return
        if busy:
            self._loop.remove_reader(peer.connection)
            self._loop.call_later(_BATCH_SECONDS, self._read_batch, peer)
        else:
            self._loop.add_reader(peer.connection, self._read_batch, peer)

    def _read_all(self, peer: _Peer) -> bool:
        """Whether there was any message."""
        any_read = False
        try:
            while peer in self._peers:
                self._on_message(peer, fd_store.receive(peer.connection))
                any_read = True
        except BlockingIOError:
            pass
        except (OSError, ValueError):
            self._disconnect(peer)
        return any_read

    def _on_message(self, peer: _Peer, entry: StoredDescriptors) -> None:
        if peer.worker is None:
            peer.worker = entry.uid
            for stored in self.contents[peer.worker].values():
                interrupted_start.before_giving_back(stored)
            peer.unsent.extend([*self.contents[peer.worker], fd_store.END.uid])
            self._loop.add_writer(peer.connection, self._send_unsent, peer, self.contents[peer.worker])
            return
        peer.caught_up |= entry == fd_store.END
        if "stdin" in entry.descriptors:
            self._batch_from = time.monotonic() + _AFTER_STDIN_SECONDS
        entries = self.contents[peer.worker]
        if entry.uid in entries:
            entries.pop(entry.uid).close()
        # The supervisor needs a reserve to start services. The kernel gives out the lowest numbers first.
        if max(entry.descriptors.values(), default=0) >= descriptor_limit() - RESERVED_DESCRIPTORS:
            entry.close()
            entry.descriptors = {}
            self.on_full()
        if entry.pid is not None:
            entries[entry.uid] = entry

    def _send_unsent(self, peer: _Peer, entries: dict[str, StoredDescriptors]) -> None:
        try:
            while peer.unsent:
                if (uid := peer.unsent[0]) in entries or uid == fd_store.END.uid:
                    fd_store.send(peer.connection, entries.get(uid, fd_store.END))
                peer.unsent.popleft()
        except BlockingIOError:
            return
        except OSError:
            peer.unsent.clear()
        self._loop.remove_writer(peer.connection)

    def _disconnect(self, peer: _Peer) -> None:
        self._peers.remove(peer)
        self._loop.remove_reader(peer.connection)
        self._loop.remove_writer(peer.connection)
        peer.connection.close()

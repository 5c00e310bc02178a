"""The messages in which a worker and the supervisor pass descriptors, over a Unix socket of packets. Linux only.

A worker's first message has its own name as `uid`. The supervisor answers with all that it stores for that name, and
then `END`. From then on only the worker sends: each message replaces what is stored under its uid, and one without a
`pid` removes that. The worker sends an `END` of its own once it has sent all that it had when it connected.
"""

import os
import socket
import sys
from array import array
from pathlib import Path

from msgspec import Struct

from termbus._bus.home import Home
from termbus_contracts import wire
from termbus_runtime.endpoints import socket_folder

SUPPORTED = sys.platform == "linux"
_MAX_BYTES = 16 << 10
_MAX_DESCRIPTORS = 8


class Starting(Struct):
    """How the supervisor can find a run's first process, should its worker die before it has told the pid."""

    mark: int
    worker: int
    """The worker's pid."""
    parent: int
    """The pid of the worker's parent, which is given the worker's children when that dies."""


class Started(Struct, frozen=True):
    pid: int
    identity: str


NOTHING_STARTED = Started(0, "")


class StoredDescriptors(Struct, omit_defaults=True):
    uid: str
    pid: int | None = None
    exit_file: str = ""
    """Where the supervisor writes the return code of `pid`, should that process become its child."""
    descriptors: dict[str, int] = {}
    starting: Starting | None = None
    started: Started | None = None
    """The run's first process, if that is known. Unlike `pid`, this stays once the process has been reaped."""

    def close(self) -> None:
        for descriptor in self.descriptors.values():
            os.close(descriptor)


END = StoredDescriptors("")


def store_path(home: Home) -> Path:
    # Workers and supervisors of different releases meet at this name.
    return socket_folder(home) / "keeper"


def standby_path(home: Home) -> Path:
    """Where `termbus restart` has a second store, with the same messages, while it replaces a worker."""
    return socket_folder(home) / "standby"


if sys.platform == "linux":

    def open_socket() -> socket.socket:
        return socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)

    def send(connection: socket.socket, entry: StoredDescriptors) -> None:
        socket.send_fds(connection, [wire.pack(entry)], list(entry.descriptors.values()))

    def receive(connection: socket.socket) -> StoredDescriptors:
        """The next message, with descriptors of our own. Raises ConnectionError once the other side has gone."""
        descriptors = array("i")
        room = socket.CMSG_LEN(_MAX_DESCRIPTORS * descriptors.itemsize)
        # `socket.recv_fds` would drop the flag.
        data, ancillary, _, _ = connection.recvmsg(_MAX_BYTES, room, socket.MSG_CMSG_CLOEXEC)
        if not data:
            raise ConnectionResetError
        for _, _, numbers in ancillary:
            descriptors.frombytes(numbers)
        entry = wire.unpack(data, StoredDescriptors)
        entry.descriptors = dict(zip(entry.descriptors, descriptors, strict=False))
        return entry

else:

    def open_socket() -> socket.socket:
        raise OSError("only Linux has a descriptor store")

    def send(connection: socket.socket, entry: StoredDescriptors) -> None:
        raise OSError("only Linux has a descriptor store")

    def receive(connection: socket.socket) -> StoredDescriptors:
        raise OSError("only Linux has a descriptor store")

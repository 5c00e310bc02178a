"""The messages in which a worker and the supervisor pass descriptors, over a Unix socket of packets. Linux only.

A worker opens with a `Kept` whose `uid` is its own name. The supervisor answers with all that it keeps for that name,
and then `END`. From then on each message is the worker's: it replaces what is kept under its uid, and one without a
`pid` means that there is nothing left to keep.
"""

import os
import socket
import sys
from pathlib import Path

from msgspec import Struct

from termbus._internal.endpoints import socket_folder
from termbus._internal.home import Home
from termbus_contracts import wire

SUPPORTED = sys.platform == "linux"
_MAX_BYTES = 16 << 10
_MAX_DESCRIPTORS = 8


class Kept(Struct):
    uid: str
    pid: int | None = None
    exit_file: str = ""
    """Where the supervisor writes the return code of `pid`, should that process become its child."""
    descriptors: dict[str, int] = {}

    def close(self) -> None:
        for descriptor in self.descriptors.values():
            os.close(descriptor)


END = Kept("")


def keeper_path(home: Home) -> Path:
    return socket_folder(home) / "keeper"


if sys.platform != "win32":

    def open_socket() -> socket.socket:
        return socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)

    def send(connection: socket.socket, kept: Kept) -> None:
        socket.send_fds(connection, [wire.pack(kept)], list(kept.descriptors.values()))

    def receive(connection: socket.socket) -> Kept:
        """The next message, with descriptors of our own. Raises ConnectionError once the other side has gone."""
        data, descriptors, _, _ = socket.recv_fds(connection, _MAX_BYTES, _MAX_DESCRIPTORS)
        if not data:
            raise ConnectionResetError
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
        kept = wire.unpack(data, Kept)
        kept.descriptors = dict(zip(kept.descriptors, descriptors, strict=False))
        return kept

else:

    def open_socket() -> socket.socket:
        raise OSError("Windows cannot pass descriptors")

    def send(connection: socket.socket, kept: Kept) -> None:
        raise OSError("Windows cannot pass descriptors")

    def receive(connection: socket.socket) -> Kept:
        raise OSError("Windows cannot pass descriptors")

"""Listening TCP sockets, from the kernel's sock_diag(7) interface.

/proc/net/tcp has the same facts, but reading it walks the table of all connections, which takes milliseconds even when
that is empty. This asks for listeners alone, and is quick enough to poll from the event loop.
"""

import os
import socket
import struct
import sys
from collections.abc import Iterator

assert sys.platform == "linux"

from termbus_workercore.system.interface import Listener

_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY = 4, 20
_DUMP_REQUEST = 0x301
_ERROR, _DONE = 2, 3
_LISTEN_STATE = 1 << 10
_REPLY_BYTES = 32 << 10
# nlmsghdr: length, type and flags.
_HEADER = struct.Struct("=IHH8x")
# inet_diag_req_v2: family, protocol, states and local port.
_REQUEST = struct.Struct("=BBxxI2s46x")
# inet_diag_msg: local port, local address, owner and inode.
_SOCKET = struct.Struct("=4x2s2x16s40xII")
_ADDRESS_BYTES = {socket.AF_INET: 4, socket.AF_INET6: 16}


def listeners(port: int) -> list[Listener]:
    """Raises OSError where the kernel, or a sandbox, does not have the interface."""
    wanted, found = port.to_bytes(2, "big"), []
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as link:
        for family, size in _ADDRESS_BYTES.items():
            request = _REQUEST.pack(family, socket.IPPROTO_TCP, _LISTEN_STATE, wanted)
            link.send(_HEADER.pack(_HEADER.size + len(request), _SOCK_DIAG_BY_FAMILY, _DUMP_REQUEST) + request)
            for message in _replies(link):
                its_port, address, user, inode = _SOCKET.unpack_from(message)
                if its_port == wanted:
                    found.append(Listener(socket.inet_ntop(family, address[:size]), inode=inode, user=user))
    return found


def _replies(link: socket.socket) -> Iterator[bytes]:
    while True:
        data, at = link.recv(_REPLY_BYTES, socket.MSG_DONTWAIT), 0
        while at < len(data):
            length, kind, _ = _HEADER.unpack_from(data, at)
            body = data[at + _HEADER.size : at + length]
            if kind in (_ERROR, _DONE):
                if code := -int.from_bytes(body[:4], sys.byteorder, signed=True):
                    raise OSError(code, os.strerror(code))
                return
            yield body
            at += (length + 3) & ~3

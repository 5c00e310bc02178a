"""The addresses of the bus."""

import hashlib
import os
import stat
from pathlib import Path
from typing import NamedTuple

from termbus._internal.home import Home, private_folder
from termbus_contracts.errors import TermbusError

# A Unix socket's path holds 103 bytes on macOS and 107 on Linux. This leaves room for our longest file name.
_MAX_SOCKET_FOLDER = 84


class Endpoints(NamedTuple):
    control: str
    publish: str
    subscribe: str
    worker_control: str
    worker_events: str


def find_endpoints(home: Home) -> Endpoints:
    folder = socket_folder(home)
    return Endpoints(*(f"ipc://{folder / name}" for name in Endpoints._fields))


def socket_folder(home: Home) -> Path:
    """A private folder whose path is short enough for sockets, however long the home's is."""
    folder = home.runtime / "sockets"
    if len(os.fsencode(folder)) <= _MAX_SOCKET_FOLDER:
        return private_folder(folder)
    digest = hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]
    folder = private_folder(Path("/tmp", f"termbus-{os.getuid()}-{digest}"))
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise TermbusError("FORBIDDEN", f"{folder} is not private to you: remove it, or use a shorter TERMBUS_HOME")
    return folder

"""Who listens on a TCP port. A socket is known by its inode, and a process's sockets are listed in /proc."""

import os
import sys
from contextlib import suppress
from pathlib import Path

assert sys.platform == "linux"

from termbus_workercore.system import portable_listening
from termbus_workercore.system.interface import Listener
from termbus_workercore.system.linux import sock_diag


def find_listeners(port: int) -> list[Listener]:
    try:
        return sock_diag.listeners(port)
    except OSError:
        return portable_listening.find_listeners(port)


def held_by(pid: int, port: int, listeners: list[Listener]) -> list[Listener]:
    """Those of the port's `listeners` that the process has open. Raises PermissionError if it may not be inspected."""
    if any(listener.inode is None for listener in listeners):
        return portable_listening.held_by(pid, port, listeners)
    targets = set()
    with suppress(FileNotFoundError, ProcessLookupError):
        for name in os.listdir(f"/proc/{pid}/fd"):
            with suppress(FileNotFoundError):
                targets.add(os.readlink(f"/proc/{pid}/fd/{name}"))
    return [listener for listener in listeners if f"socket:[{listener.inode}]" in targets]


def known_descendants(pid: int) -> list[int]:
    """The descendants that can be found without a scan of all processes. It may miss some."""
    found = [pid]
    for parent in found:
        with suppress(OSError):
            for thread in os.listdir(f"/proc/{parent}/task"):
                found += map(int, Path(f"/proc/{parent}/task/{thread}/children").read_bytes().split())
    return found[1:]

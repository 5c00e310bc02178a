"""Picks ports that nothing listens on."""

import errno
import random
import socket
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

from termbus_contracts.errors import TermbusError

# Above the ports that servers have by default, and all those that browsers refuse (10080 is the last).
_FIRST, _LAST = 12000, 65535
# The system gives ephemeral ports to outgoing connections, so one could be gone while its process restarts.
# They start here on Linux unless it says otherwise, and higher on macOS and Windows.
_USUAL_EPHEMERAL = range(32768, _LAST + 1)
_LINUX_EPHEMERAL = Path("/proc/sys/net/ipv4/ip_local_port_range")
_TRIES = 500
# BSD and Windows let a wildcard be bound while one address is in use, so loopback is tried as well.
_ADDRESSES = ((socket.AF_INET, ""), (socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, ""), (socket.AF_INET6, "::1"))


def free_port(avoid: Container[int]) -> int:
    """At random, so that stacks that are planned at the same moment are unlikely to pick the same."""
    ephemeral, ports = _ephemeral_ports(), range(_FIRST, _LAST + 1)
    candidates = [*range(_FIRST, ephemeral.start), *range(max(ephemeral.stop, _FIRST), ports.stop)]
    for port in random.choices(candidates if len(candidates) >= _TRIES else ports, k=_TRIES):
        if port not in avoid and _is_free(port):
            return port
    raise TermbusError("INVALID", f"no free port was found in {_TRIES} tries: give `port` a number")


def _ephemeral_ports() -> range:
    with suppress(OSError, ValueError):
        first, last = map(int, _LINUX_EPHEMERAL.read_text().split())
        return range(first, last + 1)
    return _USUAL_EPHEMERAL


def _is_free(port: int) -> bool:
    for family, host in _ADDRESSES:
        try:
            with socket.socket(family) as probe:
                probe.bind((host, port))
        except OSError as error:
            # Any other error on IPv6 means that the machine has none.
            if family == socket.AF_INET or error.errno in (errno.EADDRINUSE, errno.EACCES):
                return False
    return True

"""Starting a command in the foreground, with the descriptors that a shell opened for it by `3>file` or `<(command)`."""

import os
import sys
from contextlib import suppress

from termbus import Client, Handle, OlderServices, RunOptions
from termbus.options import Argv
from termbus_contracts.traits import MAX_PASSED_DESCRIPTORS


def start_in_foreground(
    client: Client, argv: Argv, options: RunOptions, wanted: RunOptions, *, backpressure: bool
) -> Handle:
    """It gets the descriptors and the `wanted` options too, unless the running services are too old for them."""
    descriptors: RunOptions = {"pass_fds": _inherited_descriptors()}
    try:
        return client.start(argv, backpressure=backpressure, **options | wanted | descriptors)
    except OlderServices:
        return client.start(argv, backpressure=backpressure, **options)


def _inherited_descriptors() -> list[int]:
    """Python opens its own so that they close at an exec, which tells the two kinds apart."""
    if sys.platform == "win32":
        return []
    # Inside a run, this one is that run's. The new run gets its own.
    records = os.environ.get("TERMBUS_RECORDS_FD")
    found = []
    with suppress(OSError):
        for name in os.listdir("/dev/fd"):
            with suppress(OSError):
                if int(name) > 2 and name != records and os.get_inheritable(int(name)):
                    found.append(int(name))
    return sorted(found)[:MAX_PASSED_DESCRIPTORS]

"""Taking the open descriptors that a run's caller passes, and giving them to the child under the caller's numbers."""

import errno
import fcntl
import os
import socket
import sys
from contextlib import ExitStack, suppress
from itertools import chain, count
from typing import Annotated

assert sys.platform != "win32"

import msgspec

from termbus_contracts.traits import MAX_PASSED_DESCRIPTORS

# The whole worker waits for the caller, which answers at once unless it has been suspended.
_CALLER_SECONDS = 1.0
_MESSAGE_BYTES = 4096
_decode_numbers = msgspec.json.Decoder(list[Annotated[int, msgspec.Meta(ge=3, lt=2**31)]]).decode


def take_descriptors(path: str, env: dict[str, str], records: int, until_spawned: ExitStack) -> dict[int, int]:
    """For each number that the child is to have, a descriptor of ours. Raises OSError.

    `records` is among them. If the caller uses its number, it gets another, which is put in `env`.
    """
    sources = _receive(path, until_spawned)
    records_number = next(number for number in chain([records], count(3)) if number not in sources)
    sources[records_number] = records
    # With each of those numbers in use here, neither a copy below nor a pipe of the spawn's own can get one.
    for number in sources:
        until_spawned.callback(os.close, fcntl.fcntl(records, fcntl.F_DUPFD_CLOEXEC, number))
    copies = {}
    for number, source in sources.items():
        copies[number] = os.dup(source)
        until_spawned.callback(os.close, copies[number])
    env["TERMBUS_RECORDS_FD"] = str(records_number)
    return copies


def renumber(descriptors: dict[int, int]) -> None:
    """Call this in the forked child. Every other descriptor above 2 closes at its exec."""
    for number in map(int, os.listdir("/dev/fd")):
        if number > 2:
            with suppress(OSError):
                os.set_inheritable(number, False)
    for number, source in descriptors.items():
        os.dup2(source, number)


def _receive(path: str, until_spawned: ExitStack) -> dict[int, int]:
    with socket.socket(socket.AF_UNIX) as caller:
        caller.settimeout(_CALLER_SECONDS)
        caller.connect(path)
        message, received, _, _ = socket.recv_fds(caller, _MESSAGE_BYTES, MAX_PASSED_DESCRIPTORS)
    for descriptor in received:
        until_spawned.callback(os.close, descriptor)
        os.set_inheritable(descriptor, False)
    try:
        return dict(zip(_decode_numbers(message), received, strict=True))
    except (ValueError, msgspec.DecodeError):
        raise OSError(errno.EPROTO, "the caller did not send a number for each") from None

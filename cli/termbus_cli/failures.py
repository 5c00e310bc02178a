"""Telling a person of the error that ends a verb."""

import errno
import os
import sys
from contextlib import suppress

from termbus_cli.safe_text import visible
from termbus_contracts.errors import TermbusError

_NO_ROOM = {errno.ENOSPC: "the disk is full", errno.EDQUOT: "your disk quota is used up"}
# A verb that exits with a run's code needs one for its own failures that programs do not use.
OWN_FAILURE = 125
INTERRUPTED = 130


class Interrupted(SystemExit):
    """Ctrl+C has ended `run`, which stands in for a command."""

    def __init__(self) -> None:
        super().__init__(INTERRUPTED)


def describe(error: TermbusError | OSError) -> str:
    """Python's own text for an OSError starts with its number."""
    if isinstance(error, TermbusError) or not error.strerror:
        return str(error)
    if cause := _NO_ROOM.get(error.errno or 0):
        return f"{error.filename or 'a file'} cannot be written, since {cause}: free some space"
    return f"{error.filename}: {error.strerror}" if error.filename else error.strerror


def print_failure(error: TermbusError | OSError) -> None:
    print(f"termbus: {visible(describe(error))}", file=sys.stderr, flush=True)
    try:
        sys.stdout.flush()
    except OSError:
        discard_stdout()


def discard_unread_output() -> None:
    """Drop what is buffered for a stream whose reader has left, for the same reason as `discard_stdout`."""
    for stream in (sys.stdout, sys.stderr):
        # Python reports any other error as it exits.
        with suppress(OSError):
            try:
                stream.flush()
            except BrokenPipeError:
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def discard_stdout() -> None:
    """At exit, Python would complain about what it could not flush, and change the exit code to 120."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

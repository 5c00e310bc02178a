"""Giving a run a file. Its worker stores it, since the run may be on another machine than the caller."""

from msgspec import Struct

from termbus_contracts.fields import Count, Id, Label
from termbus_contracts.operations.catalog import AboutRun


class StoredFile(Struct):
    """Both are null until the last part has arrived."""

    path: str | None = None
    quoted: str | None = None
    """The path as one word for a shell of the run's machine."""


class PutFile(AboutRun[StoredFile]):
    """One part of a file for a live run. The file is kept with the run's own, until the run is removed.

    Parts go in order. A first part without `data` only checks the request, so a refusal costs no transfer.
    """

    op = "put_file"
    answered_by = "worker"
    repeat = "safe"
    costly = True

    upload: Id
    """Chosen by the caller: the same for all parts of one file, and another for each file."""
    name: Label
    size: Count
    """Of the whole file."""
    offset: Count = 0
    data: bytes = b""

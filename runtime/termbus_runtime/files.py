"""Files that only their user can read, and replacing them in one step."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

# Windows will not replace or delete a file that anyone has open. Our readers and virus scanners are soon done.
_IN_USE = (5, 32)
_IN_USE_SECONDS = 1.0


def private_folder(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def open_private(path: str | Path, flags: int) -> int:
    """`os.open` for files that only the user may read. The umask is left alone, since runs inherit it."""
    return os.open(path, flags | getattr(os, "O_BINARY", 0), 0o600)


def read_bytes(path: str) -> bytes:
    """For the small files of /proc, where making a `Path` and a buffer would take longer than the read."""
    with open(path, "rb", buffering=0) as file:
        return file.readall()


def write_private(path: Path, data: bytes) -> None:
    """Replace a file in one step, so that a reader or a crash sees all of the old one or all of the new one."""
    temporary = path.with_name(f"{path.name}.{os.getpid()}.new")
    try:
        with open(temporary, "wb", opener=open_private) as file:
            file.write(data)
        retry_while_in_use(lambda: temporary.replace(path))
    except OSError:
        with suppress(OSError):
            temporary.unlink()
        raise


def retry_while_in_use(change: Callable[[], object]) -> None:
    """Replace or delete a file, giving whoever is reading it a moment to finish."""
    deadline = time.monotonic() + _IN_USE_SECONDS
    while True:
        try:
            change()
            return
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _IN_USE or time.monotonic() > deadline:
                raise
            time.sleep(_IN_USE_SECONDS / 100)


def is_same_file(path: Path, status: os.stat_result) -> bool:
    """False if the file that had this status has been removed or replaced. An I/O error is no proof of that."""
    try:
        return os.path.samestat(path.stat(), status)
    except OSError as error:
        return not isinstance(error, FileNotFoundError | NotADirectoryError)


def quarantine(path: Path) -> Path:
    """Move a damaged file out of the way, under a name that overwrites nothing."""
    number = 1
    while (target := path.with_name(f"{path.name}.damaged-{number}")).exists():
        number += 1
    return path.rename(target)

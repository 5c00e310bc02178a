"""What a worker stores about a watch, so that the next worker can tell that a file was deleted in between.

A deletion leaves only a new time on its folder, and so does any temporary file. So the file holds, for each set of
globs, a checksum of which files there were.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import msgspec

from termbus_runtime.files import private_folder, write_private

Digests = dict[str, int]
# The broker may not have had the latest few answers.
_KEPT = 8


class DigestFile:
    def __init__(self, folder: Path, root: str) -> None:
        self._path = folder / hashlib.blake2b(os.fsencode(root), digest_size=12).hexdigest()
        self._history: list[tuple[float, Digests]] = []
        with suppress(OSError, msgspec.DecodeError):
            self._history = msgspec.json.decode(self._path.read_bytes(), type=list[tuple[float, Digests]])

    def as_of(self, when: float) -> Digests:
        return next((digests for at, digests in reversed(self._history) if at <= when), {})

    def add(self, at: float, digests: Digests) -> None:
        if not self._history or self._history[-1][1] != digests:
            self._history = [*self._history, (at, digests)][-_KEPT:]
            with suppress(OSError):
                private_folder(self._path.parent)
                write_private(self._path, msgspec.json.encode(self._history))

    def delete(self) -> None:
        with suppress(OSError):
            self._path.unlink()

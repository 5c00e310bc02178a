"""A terminal's ended commands, in a file beside its log, and the start of the output of its latest long one.

Each command is a line feed and a JSON object. So an entry that a crash or a full disk has cut short spoils no other.
The worker after a crash may store its predecessor's last command again, and readers pass over the repeat.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from termbus_contracts.config import MIB
from termbus_contracts.operations.commands import Command
from termbus_runtime.files import open_private, private_folder, write_private

_NUMBER = re.compile(rb'\{"command":\{"number":(\d+),')
_MAX_PAGE_BYTES = 2 * MIB
_OFFSET_BYTES = 8


class StoredCommand(Struct, frozen=True, omit_defaults=True):
    command: Command
    key: str | None = None


class CommandStore:
    """Reading takes time in proportion to the file, and may be done in a thread."""

    def __init__(self, folder: Path, keep: int) -> None:
        self._path = folder / "commands.jsonl"
        self._head_path = folder / "command.head"
        self._keep = keep

    def append(self, stored: StoredCommand) -> None:
        private_folder(self._path.parent)
        with open(open_private(self._path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), "ab") as file:
            file.write(b"\n" + msgspec.json.encode(stored))
        number = stored.command.number
        if number > self._keep and number % max(self._keep // 10, 1) == 0:
            write_private(self._path, b"".join(line for _, line in self._lines(number - self._keep)))

    def page(self, since: int, limit: int) -> list[Command]:
        found: list[Command] = []
        size = 0
        for stored in self._entries(since):
            found.append(stored.command)
            size += len(stored.command.line) + len(stored.command.cwd)
            if len(found) >= limit or size > _MAX_PAGE_BYTES:
                break
        return found

    def keys(self, since: int) -> dict[str, int]:
        """The number of the command that each `exec` with a key has started."""
        return {stored.key: stored.command.number for stored in self._entries(since) if stored.key}

    def save_head(self, offset: int, data: bytes) -> None:
        write_private(self._head_path, offset.to_bytes(_OFFSET_BYTES) + data)

    def head(self, offset: int) -> bytes:
        """The output that was saved from this offset on, if any."""
        with suppress(OSError):
            saved = self._head_path.read_bytes()
            if saved.startswith(offset.to_bytes(_OFFSET_BYTES)):
                return saved[_OFFSET_BYTES:]
        return b""

    def _entries(self, since: int) -> Iterator[StoredCommand]:
        for number, line in self._lines(since):
            with suppress(msgspec.DecodeError, UnicodeError):
                if number > since:
                    yield msgspec.json.decode(line, type=StoredCommand)
                    since = number

    def _lines(self, since: int) -> Iterator[tuple[int, bytes]]:
        with suppress(FileNotFoundError), self._path.open("rb") as file:
            for line in file:
                if (found := _NUMBER.match(line)) and int(found[1]) > since:
                    yield int(found[1]), line

"""The other files that a Makefile or a justfile draws in."""

import os
from pathlib import Path

from termbus_contracts.errors import TermbusError
from termbus_taskworker.taskfiles.file_text import MAX_FILE_BYTES, file_error, read_text

_MAX_FILES = 100


class IncludedFiles:
    def __init__(self, folder: Path) -> None:
        self.problems: list[str] = []
        self._folder = folder
        self._seen: set[str] = set()
        self._characters = 0

    def read(self, name: str) -> str:
        """Empty for a file that is missing, which the tool may yet generate, or that was read before, as in a cycle."""
        if (path := os.path.realpath(self._folder / name)) in self._seen:
            return ""
        self._seen.add(path)
        try:
            if len(self._seen) > _MAX_FILES or self._characters > MAX_FILE_BYTES:
                raise file_error(name, None, "it is not read, since so much is included before it")
            text = read_text(self._folder, name, errors="replace")
        except TermbusError as error:
            self.problems.append(error.message)
            return ""
        content = text.content if text else ""
        self._characters += len(content)
        return content

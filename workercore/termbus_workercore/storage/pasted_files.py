"""Files that were pasted or dropped on a run. They are in the run's folder, so they go when it is removed.

Each has a folder of its own, so that two can have one name. A file gets there only once it is whole.
All that is known of an upload is on disk, so the next worker can take its next part.
"""

import os
import time
import unicodedata
from contextlib import suppress
from pathlib import Path

from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.files import PutFile
from termbus_runtime.files import open_private, private_folder

FOLDER = "pasted"
# An upload's id cannot start with a dot, so none has this name.
_PARTIAL = ".partial"
# Nothing tells the worker that a sender has gone. The next upload deletes what has had no part for this long.
_ABANDONED_SECONDS = 600
# No system forbids these in a name, and no shell gives them a meaning inside quotes.
_SAFE_PUNCTUATION = " ._-+,=@()[]"
# File systems allow 255 bytes, and Windows has 260 characters for the whole path.
_MAX_NAME_BYTES = 120
_MAX_SUFFIX = 16


def store_part(run_folder: Path, part: PutFile) -> Path | None:
    """The file's path, once it is whole."""
    folder = run_folder / FOLDER
    whole, partial = folder / part.upload / safe_name(part.name), folder / _PARTIAL / part.upload
    if (end := part.offset + len(part.data)) > part.size:
        raise TermbusError("INVALID", f"this part ends at byte {end}, past the file's `size` ({part.size})")
    if part.size and not part.data:
        return None
    if whole.exists():
        return whole
    if part.offset > (stored := partial.stat().st_size if partial.exists() else 0):
        raise TermbusError("CONFLICT", f"this part starts at byte {part.offset}, and only {stored} have arrived")
    try:
        if not stored:
            for each in (run_folder, folder, partial.parent):
                private_folder(each)
            _delete_abandoned(partial.parent)
        with open(open_private(partial, os.O_WRONLY | os.O_CREAT), "wb") as file:
            file.seek(part.offset)
            file.write(part.data)
        if end < part.size:
            return None
        private_folder(whole.parent)
        return partial.replace(whole)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        raise TermbusError("CONFLICT", f"{whole.name} could not be stored: {error.strerror}") from None


def safe_name(name: str) -> str:
    """The name with `_` for each character that could mean something to a path, a terminal or a shell."""
    safe = "".join(it if it in _SAFE_PUNCTUATION or unicodedata.category(it)[0] in "LMN" else "_" for it in name)
    stem, suffix = os.path.splitext(safe.rstrip(". ") or "file")
    suffix = suffix[:_MAX_SUFFIX]
    return stem.encode()[: _MAX_NAME_BYTES - len(suffix.encode())].decode(errors="ignore") + suffix


def _delete_abandoned(folder: Path) -> None:
    for path in folder.iterdir():
        if time.time() - path.stat().st_mtime > _ABANDONED_SECONDS:
            path.unlink()

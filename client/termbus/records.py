"""Reporting to whoever started this program, without using its terminal."""

import json
import os
import sys
import threading

# A pipe keeps only short writes whole, so threads take turns.
_writing = threading.Lock()


def emit(type: str, /, **fields: object) -> None:
    """Send one record, as in `emit("progress", current=3, total=10)`. Outside termbus it is printed as a JSON line."""
    line = json.dumps({"type": type, **fields}, allow_nan=False) + "\n"
    with _writing:
        if (channel := _channel()) is None:
            print(line, end="", flush=True)
            return
        with open(channel, "wb", closefd=isinstance(channel, str)) as file:
            file.write(line.encode())


def _channel() -> int | str | None:
    if sys.platform == "win32":
        return os.environ.get("TERMBUS_RECORDS_PIPE") or None
    try:
        descriptor = int(os.environ["TERMBUS_RECORDS_FD"])
        found = os.fstat(descriptor)
    except (KeyError, ValueError, OverflowError, OSError):
        return None
    # A grandchild often inherits the variable without the descriptor, and then the number may be one of its own files.
    return descriptor if f"{found.st_dev}:{found.st_ino}" == os.environ.get("TERMBUS_RECORDS_ID") else None

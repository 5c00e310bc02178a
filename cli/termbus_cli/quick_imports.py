"""Importing with less overhead, since imports are most of a short command's time."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def quick_imports() -> Iterator[None]:
    """What the block imports lasts as long as the process, so the garbage collector need never look at it."""
    gc.disable()
    try:
        _import_msgspec()
        yield
    finally:
        gc.freeze()
        gc.enable()


def _import_msgspec() -> None:
    """msgspec uses `typing_extensions` if it can, for the sake of Python 3.10. That and its `inspect` take 10 ms."""
    if "typing_extensions" not in sys.modules:
        sys.modules["typing_extensions"] = None  # type: ignore[assignment]
        try:
            import msgspec  # noqa: F401
        finally:
            del sys.modules["typing_extensions"]

"""Giving freed memory back to the system."""

import ctypes
import sys


def release_memory() -> None:
    """glibc keeps what has been freed for as long as anything after it in its heap is in use."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)

"""Taking back the variable that Python sets for itself in the C locale, which would change how a command reads text."""

import os
from contextlib import suppress

# PEP 538 lists these.
_COERCED_TO = ("C.UTF-8", "C.utf8", "UTF-8")


def undo_locale_coercion() -> None:
    """Only Linux keeps the environment that a process began with. Elsewhere this does nothing."""
    if os.environ.get("LC_CTYPE") not in _COERCED_TO:
        return
    with suppress(OSError), open("/proc/self/environ", "rb") as file:
        entries = os.fsdecode(file.read()).split("\0")
        del os.environ["LC_CTYPE"]
        for name, _, value in (entry.partition("=") for entry in entries):
            if name == "LC_CTYPE":
                os.environ[name] = value

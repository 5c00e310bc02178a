"""Setting traits in a child between fork and exec, and telling its parent of those that could not be set."""

import json
import mmap
from typing import Any

from termbus._traits.system import SETTERS

# Room for a warning about every trait at once.
_REPORT_BYTES = 1 << 16
_MAX_VALUE_TEXT = 100


class TraitChanges:
    def __init__(self, changes: dict[str, Any]) -> None:
        """`changes` has the keys of SETTERS."""
        self._changes = changes
        # Memory that the child shares needs no descriptor, which the child would have to keep open until its exec.
        self._report = mmap.mmap(-1, _REPORT_BYTES)

    def apply(self) -> None:
        """Call this in the forked child."""
        for name, setter in SETTERS.items():
            if name in self._changes:
                try:
                    setter(self._changes[name])
                except (OSError, ValueError) as error:
                    cause = getattr(error, "strerror", None) or error
                    value = json.dumps(self._changes[name])[:_MAX_VALUE_TEXT]
                    self._report.write(f"`{name}` could not be set to {value}: {cause}\n".encode())

    def warnings(self) -> list[str]:
        """Call this in the parent, once the child has started its program."""
        return self._report[: self._report.find(b"\0")].decode().splitlines()

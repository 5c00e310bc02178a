"""The traits that a child of this process would inherit, for a request to carry."""

import os
import re
import sys
import time
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

from termbus_contracts.runs import RunSpec
from termbus_contracts.traits import Caller, Capabilities, HasTraits, Traits, heeding_terminal_signals, missing_traits

# Python ignores these two as it starts, whatever it inherited.
_IGNORED_BY_PYTHON = {"SIGPIPE": 13, "SIGXFSZ": 25}
# These shells ignore neither by themselves, and pass on what they do ignore.
_SHELLS = ("sh", "ash", "bash", "dash", "ksh", "mksh", "zsh")


def inherited_fields(request: HasTraits) -> dict[str, Any]:
    """The caller's traits, as the fields to add to a request that may set some itself."""
    terminal = isinstance(request, RunSpec) and request.kind == "terminal"
    return missing_traits(request, caller_traits(terminal=terminal))


def caller_traits(*, terminal: bool = False) -> Traits:
    """A new `terminal` must answer to its own keys, so it ignores and blocks none of the signals that they send."""
    # Imported here, so that a client that starts nothing does not pay for ctypes.
    from termbus._traits.system import read_traits

    if not (fields := read_traits()):
        return Traits()
    ignored = [name for name in fields["ignored_signals"] if name not in _IGNORED_BY_PYTHON or name in _trapped()]
    fields["ignored_signals"] = ignored
    if "capabilities" in fields:
        fields["capabilities"] = Capabilities(**fields["capabilities"])
    traits = Traits(**fields, caller=_caller(os.getpid(), int(time.monotonic())))
    return heeding_terminal_signals(traits) if terminal else traits


@lru_cache(maxsize=1)
def _caller(pid: int, second: int) -> Caller | None:
    """Read at most once a second in each process: it costs more than all the traits, and only leads to a warning."""
    from termbus._traits.system import machine, read_confinement

    name = machine()
    return Caller(machine=name, confinement=read_confinement()) if name else None


@cache
def _trapped() -> list[str]:
    """Which of Python's two signals were ignored before it started, as far as the shell that started it shows that."""
    with suppress(OSError):
        if sys.platform == "linux" and os.path.basename(os.readlink(f"/proc/{os.getppid()}/exe")) in _SHELLS:
            with open(f"/proc/{os.getppid()}/status", "rb") as status:
                mask = int(found[1], 16) if (found := re.search(rb"\nSigIgn:\t(\w+)", status.read())) else 0
            return [name for name, number in _IGNORED_BY_PYTHON.items() if mask >> (number - 1) & 1]
    return []

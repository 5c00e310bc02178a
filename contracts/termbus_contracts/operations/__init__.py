"""Every operation of the bus: a struct for its arguments, which names the struct of its result.

Each name here is imported on first use. Defining all the structs takes several milliseconds, and a client needs few.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "FEATURES", "OPERATIONS", "catalog", "commands", "files", "groups", "output", "process", "stacks", "tasks",
    "workspaces",
]  # fmt: skip

if TYPE_CHECKING:
    from termbus_contracts.operations import (
        catalog,
        commands,
        files,
        groups,
        output,
        process,
        stacks,
        tasks,
        workspaces,
    )
    from termbus_contracts.operations.registry import FEATURES, OPERATIONS
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        if name in ("FEATURES", "OPERATIONS"):
            return getattr(import_module(f"{__name__}.registry"), name)
        return import_module(f"{__name__}.{name}")

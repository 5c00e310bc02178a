"""Which stack a verb is about, as the library's `cwd`, `workspace` and `search_up`."""

import os
from typing import Any

Place = dict[str, Any]


def place_from_flags(cwd: str | None, workspace: str | None) -> Place:
    return {"cwd": cwd, "workspace": workspace, "search_up": not (cwd or workspace)}


def pinned(place: Place, root: str) -> Place:
    """The same stack for as long as a verb runs. Another search could find another one, once files have changed."""
    # A root whose name is not UTF-8 comes with escapes, and so is no path.
    return {"cwd": root} if os.path.isdir(root) else place

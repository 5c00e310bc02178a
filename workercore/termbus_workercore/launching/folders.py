"""Finding the folder that a request means, and keeping it inside its workspace."""

import os
import stat
from pathlib import Path

from termbus_contracts.errors import TermbusError


def resolve_folder(cwd: str | None, root: str | None, use: str = "a cwd") -> str:
    """`cwd` with its links followed. With a `root` it may be relative, and must end up inside. `use` is for errors."""
    given = os.path.expanduser(cwd or root or "~")
    if root is None and not Path(given).is_absolute():
        raise TermbusError("INVALID", f"the folder {cwd!r} is relative: give its whole path to use it as {use}")
    folder = os.path.realpath(os.path.join(root or "", given))
    if root is not None and not Path(folder).is_relative_to(os.path.realpath(root)):
        raise TermbusError("FORBIDDEN", f"cwd {cwd!r} leads to {folder}, which is outside the workspace {root}")
    try:
        is_folder = stat.S_ISDIR(os.stat(folder).st_mode)
    except FileNotFoundError:
        raise TermbusError("INVALID", f"the folder {folder} does not exist, so it cannot be {use}") from None
    except OSError as error:
        raise TermbusError("INVALID", f"the folder {folder} cannot be {use}: {error.strerror}") from None
    if not is_folder:
        raise TermbusError("INVALID", f"{folder} is not a folder, so it cannot be {use}")
    if not os.access(folder, os.X_OK):
        raise TermbusError("FORBIDDEN", f"you may not enter the folder {folder}, so it cannot be {use}")
    return folder

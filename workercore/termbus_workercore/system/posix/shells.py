"""The system's shell and the user's, and finding programs."""

import os
import pwd
import shlex
import shutil
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache

assert sys.platform != "win32"


def shell_argv(line: str) -> list[str]:
    return ["/bin/sh", "-c", line]


def quote_path(path: str) -> str:
    return shlex.quote(path)


def user_shell(inherited: Mapping[str, str]) -> list[str]:
    candidates = [inherited.get("SHELL", "")]
    # A container's user may have no entry.
    with suppress(KeyError):
        candidates.append(pwd.getpwuid(os.getuid()).pw_shell)
    return [next((shell for shell in candidates if shell and os.access(shell, os.X_OK)), "/bin/sh")]


def find_program(name: str, cwd: str, env: Mapping[str, str]) -> str | None:
    if os.path.dirname(name):
        path = os.path.join(cwd, os.path.expanduser(name))
        return shutil.which(path) or (path if os.path.exists(path) else None)
    paths = _paths_to_try(name, cwd, env.get("PATH", os.defpath))
    return next((path for path in paths if os.access(path, os.X_OK) and not os.path.isdir(path)), None)


@lru_cache(maxsize=16)
def _paths_to_try(name: str, cwd: str, search_path: str) -> tuple[str, ...]:
    """Joining them takes longer than trying them."""
    return tuple(os.path.join(cwd, folder, name) for folder in search_path.split(os.pathsep))


variable_name: Callable[[str], str] = str
"""The same for all spellings of one variable. Here each has only one."""

"""The system's shell and the user's, and finding programs."""

import os
from collections.abc import Mapping

from termbus_workercore.system.windows.command_line import SHELL_FLAGS
from termbus_workercore.system.windows.naming import candidates


def system_program(name: str) -> str:
    return os.path.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32", name)


def shell_argv(line: str) -> list[str]:
    return [system_program("cmd.exe"), *SHELL_FLAGS, line]


def quote_path(path: str) -> str:
    """Double quotes are the only ones that both cmd.exe and PowerShell know, and no path can hold one."""
    return f'"{path}"'


def user_shell(inherited: Mapping[str, str]) -> list[str]:
    for name in ("pwsh", "powershell"):
        if program := find_program(name, system_program(""), inherited):
            return [program, "-NoLogo"]
    return [system_program("cmd.exe")]


def find_program(name: str, cwd: str, env: Mapping[str, str]) -> str | None:
    # lexists: a program from the Store, as pwsh can be, is a link that only CreateProcess can follow.
    found = (path for path in candidates(name, cwd, env) if os.path.lexists(path) and not os.path.isdir(path))
    as_given = os.path.join(cwd, name)
    return next(found, as_given if os.path.dirname(name) and os.path.exists(as_given) else None)

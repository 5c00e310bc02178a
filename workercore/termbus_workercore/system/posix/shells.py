"""The system's shell, and the user's."""

import os
import pwd
from collections.abc import Mapping
from contextlib import suppress


def shell_argv(line: str) -> list[str]:
    return ["/bin/sh", "-c", line]


def user_shell(inherited: Mapping[str, str]) -> list[str]:
    candidates = [inherited.get("SHELL", "")]
    # A container's user may have no entry.
    with suppress(KeyError):
        candidates.append(pwd.getpwuid(os.getuid()).pw_shell)
    return [next((shell for shell in candidates if shell and os.access(shell, os.X_OK)), "/bin/sh")]

"""The platform's side of interface.py."""

import sys

if sys.platform == "win32":
    from termbus_ptyworker.system.windows.terminal import adopt_terminal, spawn_terminal
else:
    from termbus_ptyworker.system.posix import adopt_terminal, spawn_terminal

__all__ = ["adopt_terminal", "spawn_terminal"]

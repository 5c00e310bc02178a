"""The platform's side of interface.py."""

from termbus_ptyworker.system.posix import adopt_terminal, spawn_terminal

__all__ = ["adopt_terminal", "spawn_terminal"]

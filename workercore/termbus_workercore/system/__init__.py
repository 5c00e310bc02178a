"""The platform's side of interface.py."""

from termbus_workercore.system.posix.detached import spawn_detached
from termbus_workercore.system.posix.pipes import adopt_pipes, spawn_pipes
from termbus_workercore.system.posix.process import adopt_process
from termbus_workercore.system.posix.shells import shell_argv, user_shell
from termbus_workercore.system.posix.spawning import make_room, prepare_to_spawn

__all__ = [
    "adopt_pipes",
    "adopt_process",
    "make_room",
    "prepare_to_spawn",
    "shell_argv",
    "spawn_detached",
    "spawn_pipes",
    "user_shell",
]

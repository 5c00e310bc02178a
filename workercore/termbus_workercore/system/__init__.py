"""The platform's side of interface.py."""

import sys

from termbus_workercore.system.interface import InputSpool, OutputSpool, Sink

if sys.platform == "win32":
    from termbus_workercore.system.windows.naming import variable_name
    from termbus_workercore.system.windows.pipes import (
        adopt_pipes,
        find_started,
        read_into,
        spawn_detached,
        spawn_pipes,
    )
    from termbus_workercore.system.windows.process import adopt_process
    from termbus_workercore.system.windows.shells import find_program, quote_path, shell_argv, user_shell
    from termbus_workercore.system.windows.spawning import (
        max_live_runs,
        prepare_to_spawn,
        raise_nofile_limit,
        spawn_low_priority,
    )
else:
    from termbus_workercore.system.posix.detached import spawn_detached
    from termbus_workercore.system.posix.interrupted_start import find_started
    from termbus_workercore.system.posix.pipes import adopt_pipes, spawn_pipes
    from termbus_workercore.system.posix.process import adopt_process
    from termbus_workercore.system.posix.shells import find_program, quote_path, shell_argv, user_shell, variable_name
    from termbus_workercore.system.posix.spawning import (
        max_live_runs,
        prepare_to_spawn,
        raise_nofile_limit,
        spawn_low_priority,
    )
    from termbus_workercore.system.posix.streams import read_into

if sys.platform == "linux":
    from termbus_runtime.linux import memfd_create as memory_file
    from termbus_workercore.system.linux.input_spool import MemoryInputSpool
    from termbus_workercore.system.linux.listening import find_listeners, held_by, known_descendants
    from termbus_workercore.system.linux.output_spool import OutputSpools

    def open_input_spool(sink: Sink, inherited: int | None) -> InputSpool | None:
        return MemoryInputSpool(sink, inherited)

else:
    from termbus_workercore.system.portable_listening import find_listeners, held_by, known_descendants

    # Only Linux has the descriptor store. Elsewhere a run does not outlive its worker, so there is nothing to keep.

    def memory_file(name: str) -> int | None:
        return None

    def open_input_spool(sink: Sink, inherited: int | None) -> InputSpool | None:
        return None

    class OutputSpools:
        def __init__(self, descriptors: dict[str, int], slots: int) -> None:
            pass

        def of_slot(self, slot: int) -> OutputSpool | None:
            return None


__all__ = [
    "OutputSpools",
    "adopt_pipes",
    "adopt_process",
    "find_listeners",
    "find_program",
    "find_started",
    "held_by",
    "known_descendants",
    "max_live_runs",
    "memory_file",
    "open_input_spool",
    "prepare_to_spawn",
    "quote_path",
    "raise_nofile_limit",
    "read_into",
    "shell_argv",
    "spawn_detached",
    "spawn_low_priority",
    "spawn_pipes",
    "user_shell",
    "variable_name",
]

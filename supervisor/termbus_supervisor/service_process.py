"""Starting a service as a process of its own."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress

from termbus._bus.home import Home
from termbus_contracts.config import MIB
from termbus_contracts.runs import RUN_VARIABLES
from termbus_runtime.files import open_private, private_folder
from termbus_supervisor import system

_MAX_STDERR_BYTES = MIB


def command_line(kind: str, arguments: Sequence[str]) -> list[str]:
    # -P: a file in the current folder must not pass for one of our modules.
    return [system.interpreter(), "-P", "-m", f"termbus_{kind}", *arguments]


def service_environment(home: Home) -> dict[str, str]:
    """A run's variables are left out: they would make the services part of the run that started termbus."""
    env = {name: value for name, value in os.environ.items() if name not in RUN_VARIABLES}
    if env.get("TERMBUS_HOME"):
        env["TERMBUS_HOME"] = str(home.state)
    return env | {"TERMBUS_SUPERVISED": "1"}


class ServiceProcess:
    """A service that this process has started, with its stdout and stderr in a file."""

    def __init__(self, home: Home, kind: str, name: str, arguments: Sequence[str] = ()) -> None:
        self._stderr = private_folder(home.logs) / f"{name}.stderr"
        with suppress(OSError):
            if self._stderr.stat().st_size > _MAX_STDERR_BYTES:
                self._stderr.replace(self._stderr.with_suffix(".stderr.1"))
        with open(self._stderr, "ab", opener=open_private) as stderr:
            self._stderr_start = stderr.tell()
            self.popen = subprocess.Popen(
                command_line(kind, arguments),
                stdin=subprocess.DEVNULL,
                stdout=stderr,
                stderr=stderr,
                cwd=home.state,
                env=service_environment(home),
                **system.daemon_options(),
            )

    def last_error(self) -> str:
        """The last line that it wrote to stderr, which is where a service says why it cannot run."""
        lines = []
        with suppress(OSError):
            lines = self._stderr.read_bytes()[self._stderr_start :].decode(errors="replace").strip().splitlines()
            if not lines and not shutil.disk_usage(self._stderr.parent).free:
                return f"a service could not start, and the disk of {self._stderr.parent} is full: free some space"
        return lines[-1] if lines else f"a service exited with code {self.popen.returncode}: see {self._stderr}"

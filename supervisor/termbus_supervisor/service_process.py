"""Starting a service as a process of its own."""

import os
import shutil
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, Generic, Protocol, TypeVar

from termbus._bus.home import Home
from termbus_contracts.config import MIB
from termbus_contracts.runs import RUN_VARIABLES
from termbus_runtime.files import open_private, private_folder
from termbus_supervisor import system

_MAX_STDERR_BYTES = MIB


class Child(Protocol):
    """A child process: the part of `Popen` that a forked one has too."""

    pid: int

    def poll(self) -> int | None: ...

    def kill(self) -> None: ...


ChildT = TypeVar("ChildT", bound=Child)


def command_line(module: str, arguments: Sequence[str]) -> list[str]:
    # -P: a file in the current folder must not pass for one of our modules.
    return [system.interpreter(), "-P", "-m", module, *arguments]


def service_environment(home: Home) -> dict[str, str]:
    """A run's variables are left out: they would make the services part of the run that started termbus."""
    env = {name: value for name, value in os.environ.items() if name not in RUN_VARIABLES}
    if env.get("TERMBUS_HOME"):
        env["TERMBUS_HOME"] = str(home.state)
    return env | {"TERMBUS_SUPERVISED": "1"}


def open_output(home: Home, name: str) -> BinaryIO:
    """The file for a process's stdout and stderr."""
    path = private_folder(home.logs) / f"{name}.stderr"
    with suppress(OSError):
        if path.stat().st_size > _MAX_STDERR_BYTES:
            path.replace(path.with_suffix(".stderr.1"))
    return open(path, "ab", opener=open_private)


def spawn(
    home: Home, module: str, arguments: Sequence[str], output: BinaryIO, stdin: int = subprocess.DEVNULL
) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        command_line(module, arguments),
        stdin=stdin,
        stdout=output,
        stderr=output,
        cwd=home.state,
        env=service_environment(home),
        **system.daemon_options(),
    )


class ServiceProcess(Generic[ChildT]):
    """A service that this process has started, with its stdout and stderr in a file."""

    def __init__(self, home: Home, name: str, launch: Callable[[BinaryIO], ChildT]) -> None:
        with open_output(home, name) as output:
            self._stderr, self._stderr_start = Path(output.name), output.tell()
            self.process = launch(output)

    def last_error(self) -> str:
        """The last line that it wrote to stderr, which is where a service says why it cannot run."""
        lines = []
        with suppress(OSError):
            lines = self._stderr.read_bytes()[self._stderr_start :].decode(errors="replace").strip().splitlines()
            if not lines and not shutil.disk_usage(self._stderr.parent).free:
                return f"a service could not start, and the disk of {self._stderr.parent} is full: free some space"
        return lines[-1] if lines else f"a service exited with code {self.process.poll()}: see {self._stderr}"

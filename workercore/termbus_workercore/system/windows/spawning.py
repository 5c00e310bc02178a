"""Creating processes: a run's, which starts inside its job, and our own small scripts."""

import logging
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

assert sys.platform == "win32"

import _winapi

from termbus_runtime.windows import kernel
from termbus_runtime.windows.jobs import Job, breaking_away
from termbus_workercore.system.interface import Command
from termbus_workercore.system.trait_plan import NO_DESCRIPTORS, plan_traits
from termbus_workercore.system.windows.command_line import command_line
from termbus_workercore.system.windows.naming import variable, variable_name
from termbus_workercore.system.windows.shells import system_program

# The base interpreter, for scripts that need only the standard library. A venv's python.exe is just a launcher for it.
ISOLATED_PYTHON = [getattr(sys, "_base_executable", sys.executable), "-I", "-S"]

_CREATE_SUSPENDED = 0x4

log = logging.getLogger(__name__)


def prepare_to_spawn() -> None:
    # A process that ignores Ctrl+C, as one in a new process group does, passes that on to its children.
    with suppress(OSError):
        kernel.set_console_handler(None, False)


def max_live_runs() -> int | None:
    return None


def raise_nofile_limit() -> None:
    """Windows has no limit on handles that a worker could reach."""


def executable_and_arguments(command: Command) -> tuple[str, str]:
    return command_line(command.program, command.argv[1:], system_program("cmd.exe"))


def environment(command: Command, records: str) -> dict[str, str]:
    """The child's environment, sorted as Windows requires. Two variables are supplied even after `clear_env`."""
    needed = {
        # Sockets and random numbers fail without it.
        "SYSTEMROOT": os.path.dirname(os.path.dirname(system_program("cmd.exe"))),
        # Python writes to a pipe in the system's old code page, and fails on any character outside it.
        "PYTHONIOENCODING": "utf-8",
    }
    env = {name: value for name, value in needed.items() if not variable(command.env, name)}
    env |= command.env | {"TERMBUS_RECORDS_PIPE": records}
    return {name: env[name] for name in sorted(env, key=variable_name)}


def warn_of_traits(command: Command) -> None:
    """Windows has none of them. A caller on another system sends its own all the same."""
    for warning in plan_traits(command.traits, {}, ()).warnings:
        command.warn(warning)
    if command.traits and command.traits.caller and command.traits.caller.descriptor_socket:
        command.warn(f"{NO_DESCRIPTORS}: its caller is on another machine")


def create_in_job(
    command: Command, records: str, std_handles: Sequence[int], job_name: str | None = None, flags: int = 0
) -> tuple[int, int, Job | None]:
    """The process's handle, its pid and its job. It runs no instruction before it is in that job.

    `std_handles` are its stdin, stdout and stderr. It has a hidden console of its own, on which it can be sent Ctrl+C.
    """
    warn_of_traits(command)
    executable, arguments = executable_and_arguments(command)
    line, env = f'"{executable}" {arguments}'.rstrip(), environment(command, records)
    flags |= _CREATE_SUSPENDED | subprocess.CREATE_NO_WINDOW
    with inheritable(std_handles) as handles:
        startup = subprocess.STARTUPINFO(
            dwFlags=subprocess.STARTF_USESTDHANDLES, lpAttributeList={"handle_list": handles}
        )
        startup.hStdInput, startup.hStdOutput, startup.hStdError = handles
        process, thread, pid, _ = _winapi.CreateProcess(
            executable, line, None, None, True, flags, env, command.cwd, startup
        )
    job = contain(process, job_name)
    kernel.resume_thread(thread)
    _winapi.CloseHandle(thread)
    return process, pid, job


def contain(process: int, job_name: str | None = None) -> Job | None:
    """A new job that holds the process. None if Windows refuses, as it can when the worker's own job is restricted."""
    job = None
    try:
        job = Job.create(job_name)
        job.add(process)
    except OSError as error:
        log.warning("a run has no Job Object, so it will be stopped with taskkill: %s", error)
        if job:
            job.close()
        return None
    return job


@contextmanager
def inheritable(handles: Sequence[int]) -> Iterator[list[int]]:
    """Copies that a child can inherit."""
    current_process = _winapi.GetCurrentProcess()
    with ExitStack() as stack:
        copies = []
        for handle in handles:
            copies.append(
                _winapi.DuplicateHandle(
                    current_process, handle, current_process, 0, True, _winapi.DUPLICATE_SAME_ACCESS
                )
            )
            stack.callback(_winapi.CloseHandle, copies[-1])
        yield copies


def start_hidden(argv: list[str], inherited: Sequence[int] = ()) -> None:
    """Starts a helper process that has no console, and that outlives this worker."""
    startup = subprocess.STARTUPINFO(lpAttributeList={"handle_list": list(inherited)})
    flags, line = subprocess.DETACHED_PROCESS | breaking_away(), subprocess.list2cmdline(argv)
    process, thread, _, _ = _winapi.CreateProcess(
        argv[0], line, None, None, bool(inherited), flags, dict(os.environ), system_program(""), startup
    )
    _winapi.CloseHandle(thread)
    _winapi.CloseHandle(process)


def spawn_low_priority(argv: list[str]) -> "subprocess.Popen[bytes]":
    """A process of the worker's own, with pipes for its stdin and stdout, that gives way to all other work."""
    flags = subprocess.BELOW_NORMAL_PRIORITY_CLASS | subprocess.CREATE_NO_WINDOW
    return subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, creationflags=flags)

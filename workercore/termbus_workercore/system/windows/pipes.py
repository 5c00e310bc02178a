"""Starting a child on pipes."""

import os
import sys
from contextlib import ExitStack
from pathlib import Path

assert sys.platform == "win32"

import _winapi
import msvcrt

from termbus_contracts.config import MIB
from termbus_runtime.fd_store import Started, StoredDescriptors
from termbus_runtime.files import open_private
from termbus_runtime.windows.jobs import breaking_away
from termbus_workercore.system.interface import RECORDS, BeforeExec, Child, Command, Process, Source, TerminalRequest
from termbus_workercore.system.windows import named_pipes, watcher
from termbus_workercore.system.windows.process import JobProcess, job_name
from termbus_workercore.system.windows.records import RecordsSource
from termbus_workercore.system.windows.spawning import ISOLATED_PYTHON, create_in_job, inheritable, start_hidden
from termbus_workercore.system.windows.streams import PipeSink, PipeSource


def spawn_pipes(
    command: Command,
    *,
    stdin: bool,
    stderr: bool = True,
    terminal: TerminalRequest | None = None,
    before_exec: BeforeExec | None = None,
) -> Child:
    if terminal:
        terminal.on_failure("Windows has no controlling terminals")
    if before_exec:
        before_exec(None, {})
    with ExitStack() as cleanup, ExitStack() as on_failure:

        def pipe(direction: int, *buffer_bytes: int) -> tuple[int, int]:
            ours, theirs = named_pipes.pair(direction, *buffer_bytes)
            on_failure.callback(_winapi.CloseHandle, ours)
            cleanup.callback(_winapi.CloseHandle, theirs)
            return ours, theirs

        records = RecordsSource()
        on_failure.callback(records.close)
        sink, child_in = pipe(named_pipes.OUTBOUND) if stdin else (None, _opened(os.devnull, os.O_RDONLY, cleanup))
        out, child_out = pipe(named_pipes.INBOUND, MIB)
        err, child_err = pipe(named_pipes.INBOUND) if stderr else (None, child_out)
        handle, pid, job = create_in_job(command, records.name, [child_in, child_out, child_err])
        on_failure.pop_all()
    sources: dict[str, Source] = {
        name: PipeSource(name, end) for name, end in (("stdout", out), ("stderr", err)) if end
    }
    return Child(JobProcess(pid, handle, job), sources | {RECORDS: records}, PipeSink(sink) if sink else None)


def adopt_pipes(process: Process, descriptors: dict[str, int]) -> Child | None:
    """Always None: on Windows, a run's pipes close with the worker that made them."""
    return None


def find_started(stored: StoredDescriptors) -> Started | None:
    """Always None: Windows has no descriptor store that could tell."""
    return None


def read_into(descriptor: int, into: memoryview) -> int:
    raise NotImplementedError("on Windows, each source reads its own handle")


def spawn_detached(command: Command, files: dict[str, Path], exit_file: Path, before_exec: BeforeExec) -> Process:
    """`files` take its stdout, stderr and records. Even records go to a file, since a pipe needs a live worker."""
    before_exec(None, {})
    with ExitStack() as cleanup:
        # Streams that go to one file share a handle, and with it the position at which they write.
        written = {path: _opened(path, os.O_WRONLY | os.O_CREAT, cleanup) for path in set(files.values())}
        std_handles = [_opened(os.devnull, os.O_RDONLY, cleanup), written[files["stdout"]], written[files["stderr"]]]
        handle, pid, job = create_in_job(
            command, str(files[RECORDS]), std_handles, job_name(command.uid), breaking_away()
        )
    process = JobProcess(pid, handle, job)
    try:
        with inheritable([handle, job.handle] if job else [handle]) as held:
            start_hidden([*ISOLATED_PYTHON, watcher.__file__, str(held[0]), str(exit_file)], held)
    except OSError:
        process.signal("SIGKILL")
        process.release()
        raise
    return process


def _opened(path: Path | str, flags: int, cleanup: ExitStack) -> int:
    descriptor = open_private(path, flags)
    cleanup.callback(os.close, descriptor)
    if flags & os.O_WRONLY:
        # An earlier try may have written to it. O_APPEND is only the C library's, and does not reach the handle.
        os.lseek(descriptor, 0, os.SEEK_END)
    return msvcrt.get_osfhandle(descriptor)

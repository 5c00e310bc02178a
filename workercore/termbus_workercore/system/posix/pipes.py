"""Starting a child on pipes."""

import os
import subprocess
import sys
from contextlib import ExitStack
from itertools import compress

assert sys.platform != "win32"

from termbus_runtime.run_mark import marking_children
from termbus_workercore.system.interface import RECORDS, BeforeExec, Child, Command, Process, Source, TerminalRequest
from termbus_workercore.system.posix.controlling_terminal import controlling_terminal
from termbus_workercore.system.posix.inheritance import Inheritance
from termbus_workercore.system.posix.process import OwnProcess
from termbus_workercore.system.posix.spawning import records_pipe
from termbus_workercore.system.posix.streams import DescriptorSink, DescriptorSource


def spawn_pipes(
    command: Command,
    *,
    stdin: bool,
    stderr: bool = True,
    terminal: TerminalRequest | None = None,
    before_exec: BeforeExec | None = None,
) -> Child:
    """Without a `stdin` it reads the null device. Without a `stderr` of its own, it gets its stdout's pipe."""
    inheritance = Inheritance(command)
    env = dict(command.env)
    ours: dict[str, int] = {}
    theirs = {"stdin": subprocess.DEVNULL, "stderr": subprocess.STDOUT}
    with ExitStack() as always, ExitStack() as on_failure, records_pipe(env) as (ours[RECORDS], slot):
        for name in compress(("stdout", "stderr", "stdin"), (True, stderr, stdin)):
            read, write = os.pipe()
            ours[name], theirs[name] = (write, read) if name == "stdin" else (read, write)
            on_failure.callback(os.close, ours[name])
            always.callback(os.close, theirs[name])
        tty = terminal and always.enter_context(controlling_terminal(terminal, theirs["stdin"] if stdin else None))
        if tty and tty.is_stdin:
            theirs["stdin"] = tty.slave
        renumbered = inheritance.take_descriptors(env, slot, always)
        if before_exec:
            before_exec(None, ours)
        if not tty:
            inheritance.avoid_fork(always)
        always.enter_context(marking_children(command.uid))
        handle = subprocess.Popen(
            command.argv,
            executable=command.program,
            cwd=command.cwd,
            env=env,
            stdin=theirs["stdin"],
            stdout=theirs["stdout"],
            stderr=theirs["stderr"],
            pass_fds=[] if renumbered else [slot],
            close_fds=not renumbered,
            start_new_session=True,
            umask=inheritance.umask,
            preexec_fn=tty.preexec(inheritance.preexec) if tty else inheritance.preexec,
        )
        process = OwnProcess(command.uid, handle.pid, handle)
        if tty:
            process.command_pid = tty.command_pid()
        on_failure.pop_all()
    inheritance.report()
    return adopt_pipes(process, ours)


def adopt_pipes(process: Process, descriptors: dict[str, int]) -> Child:
    sources: dict[str, Source] = {
        name: DescriptorSource(name, fd) for name, fd in descriptors.items() if name != "stdin"
    }
    sink = DescriptorSink(descriptors["stdin"], owned=True) if "stdin" in descriptors else None
    return Child(process, sources, sink, descriptors)

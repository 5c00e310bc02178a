"""Starting a child that needs no worker."""

import errno
import json
import os
import socket
import subprocess
import sys
import threading
from pathlib import Path

assert sys.platform != "win32"

import termbus
from termbus_runtime.identity import process_identity
from termbus_runtime.run_mark import can_mark, mark_of_run
from termbus_workercore.system.interface import BeforeExec, Command, Process
from termbus_workercore.system.posix import watcher
from termbus_workercore.system.posix.inheritance import Inheritance
from termbus_workercore.system.posix.interrupted_start import WATCHER, watcher_answer
from termbus_workercore.system.posix.process import adopt_process
from termbus_workercore.system.trait_plan import NO_DESCRIPTORS

_LIBRARY = str(Path(termbus.__file__).parent.parent)


def spawn_detached(command: Command, files: dict[str, Path], exit_file: Path, before_exec: BeforeExec) -> Process:
    """`files` are where its stdout, stderr and records go."""
    inheritance = Inheritance(command)
    request = command.for_script() | {name: str(path) for name, path in files.items()} | {"exit_file": str(exit_file)}
    request |= {"umask": inheritance.umask, "traits": inheritance.changes, "library": _LIBRARY}
    # The watcher sets the mark, and must not have it itself: a stop would end it before it had stored the exit code.
    request["mark"] = mark_of_run(command.uid) if can_mark() else None
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            before_exec(None, {WATCHER: ours.fileno()})
            parent = subprocess.Popen(
                [sys.executable, "-I", "-S", watcher.__file__],
                stdin=subprocess.PIPE,
                stdout=theirs.fileno(),
                stderr=subprocess.PIPE,
                cwd="/",
                start_new_session=True,
                preexec_fn=inheritance.restore_limit,
            )
        threading.Thread(target=parent.wait, daemon=True).start()
        assert parent.stdin is not None
        assert parent.stderr is not None
        with parent.stderr:
            with parent.stdin:
                parent.stdin.write(json.dumps(request).encode())
            pid = watcher_answer(ours) or -errno.EIO
            if pid < 0:
                raise OSError(-pid, os.strerror(-pid))
            # The watcher has written its warnings before its answer, and it keeps the pipe open.
            os.set_blocking(parent.stderr.fileno(), False)
            warnings = (parent.stderr.read() or b"").decode(errors="replace").splitlines()
    if command.traits and command.traits.caller and command.traits.caller.descriptor_socket:
        warnings.append(f"{NO_DESCRIPTORS}: it is detached")
    inheritance.report(warnings)
    return adopt_process(command.uid, pid, process_identity(pid) or "", exit_file)

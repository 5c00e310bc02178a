"""Telling a person which program listens on a port."""

import sys
from contextlib import suppress
from pathlib import Path

import psutil

from termbus_contracts.errors import TermbusError, printable
from termbus_runtime.run_mark import UID_VARIABLE, mark_of_process, mark_of_run
from termbus_workercore import system
from termbus_workercore.recovery.journal import Journal
from termbus_workercore.system.interface import Listener


def describe_holder(port: int, listeners: list[Listener], workers_folder: Path) -> str:
    """As in "port 5432 is held by postgres (pid 812)". It inspects every process, so call it on a thread."""
    with suppress(psutil.Error, OSError):
        if holder := find_holder(port, listeners):
            run = _run_of(holder, workers_folder)
            of_run = f", of the termbus run {run}" if run else ""
            return printable(f"port {port} is held by {holder.name()} (pid {holder.pid}){of_run}")
    user = next((listener.user for listener in listeners if listener.user is not None), None)
    of_user = "" if user is None else f", of the user {_user_name(user)}"
    return printable(f"port {port} is held by another program{of_user}")


def find_holder(port: int, listeners: list[Listener]) -> psutil.Process | None:
    """A server's workers inherit its socket, and the one to name is their parent."""
    parents: dict[int, int] = {}
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            if system.held_by(pid, port, listeners):
                parents[pid] = psutil.Process(pid).ppid()
    return next((psutil.Process(pid) for pid, parent in parents.items() if parent not in parents), None)


def _run_of(process: psutil.Process, workers_folder: Path) -> str | None:
    """It may be another worker's run, so this goes by the journals, which are named for their runs' uids."""
    with suppress(psutil.Error, OSError, TermbusError):
        mark = mark_of_process(process.pid) or mark_of_run(process.environ().get(UID_VARIABLE, ""))
        for path in workers_folder.glob("*/live/*"):
            if mark_of_run(path.name) == mark and (journal := Journal.load(path)):
                spec = journal.entry.spec
                return f"{spec.name} ({spec.id})" if spec.name and spec.name != spec.id else spec.id
    return None


def _user_name(user: int) -> str:
    if sys.platform != "win32":
        import pwd

        with suppress(KeyError):
            return pwd.getpwuid(user).pw_name
    return str(user)

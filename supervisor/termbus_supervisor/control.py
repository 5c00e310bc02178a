"""Starting, stopping and restarting the services from another process, for the command line."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from subprocess import Popen
from typing import TypeVar

import psutil

from termbus._bus.connection import not_running
from termbus._bus.home import Home
from termbus_contracts.errors import TermbusError
from termbus_runtime.service_info import ServiceInfo, find_service, find_services
from termbus_runtime.shutdown import request_shutdown
from termbus_supervisor import system
from termbus_supervisor.service_process import ServiceProcess, spawn
from termbus_supervisor.standby_store import standby_store

T = TypeVar("T")

SERVICES = ("broker", "ptyworker-1", "taskworker-1", "gateway")

_POLL_SECONDS = 0.01
_START_SECONDS = 60.0
# How many supervisors may die or replace themselves during one `down`, before that gives up.
_DOWN_ATTEMPTS = 10


def find_supervisor(home: Home) -> ServiceInfo | None:
    """The supervisor, once it is ready. If it is shutting down, this waits for that and gives None."""
    info = find_service(home, "supervisor")
    if info:
        _resume_if_suspended(info)
        _until(lambda: not (now := find_service(home, "supervisor")) or now.ready, home, "the supervisor")
    return find_service(home, "supervisor")


def start_in_background(home: Home, port: int | None) -> None:
    home.create()
    supervisor = _start_supervisor(home, [] if port is None else ["--port", str(port)])
    _until(lambda: supervisor.process.poll() is not None or _find_ready(home, "supervisor"), home, "termbus")
    # If two are started at once, one exits because the other has the lock. That is no failure.
    if not find_supervisor(home):
        raise TermbusError("UNAVAILABLE", supervisor.last_error())


def _start_supervisor(home: Home, arguments: list[str]) -> ServiceProcess[Popen[bytes]]:
    return ServiceProcess(home, "supervisor", partial(spawn, home, "termbus_supervisor", arguments))


def await_services(home: Home) -> None:
    _until(lambda: all(_find_ready(home, name) for name in SERVICES), home, "every service")


def take_down(home: Home) -> bool:
    """False if there was nothing to stop."""
    for attempt in range(_DOWN_ATTEMPTS):
        if info := find_service(home, "supervisor"):
            _stop_supervisor(home, info)
        elif _has_leftovers(home):
            # Without a supervisor, or after a crash of everything, one is started for the purpose.
            supervisor = _start_supervisor(home, ["--down"])
            # It also fails when another one has started meanwhile, and that one can do the work.
            if supervisor.process.wait() > 0 and not find_service(home, "supervisor") and _has_leftovers(home):
                raise TermbusError("UNAVAILABLE", supervisor.last_error())
        else:
            return attempt > 0
    raise TermbusError("UNAVAILABLE", f"termbus keeps coming back, or its supervisor keeps dying: see {home.logs}")


def _stop_supervisor(home: Home, info: ServiceInfo) -> None:
    """Wait until it has exited, or has replaced itself: a request that comes at that very moment is lost."""
    _resume_if_suspended(info)
    request_shutdown(home, info, "stop")
    while info.alive and (find_service(home, "supervisor") or info).started_at == info.started_at:
        time.sleep(_POLL_SECONDS)


def _has_leftovers(home: Home) -> bool:
    return bool(find_services(home)) or home.connection_file.exists()


def replace(home: Home, names: Sequence[str]) -> None:
    """Have each of these services hand over to a successor, one after another, up to the first that refuses."""
    if not find_services(home):
        raise not_running(home)
    for name in names:
        with standby_store(home):
            while not _replace_one(home, name):
                pass


def _replace_one(home: Home, name: str) -> bool:
    """False if the service refused while the supervisor was away, so that asking again may help."""
    find_supervisor(home)
    old = _until(lambda: _ensure_supervisor(home) and _find_ready(home, name), home, name)
    supervisor = _ensure_supervisor(home)
    request_shutdown(home, old, "hand_over")

    def find_answer() -> ServiceInfo | None:
        # Where a supervisor's successor is a new process, there is a moment with neither.
        if name != "supervisor" or system.REEXEC_KEEPS_PID:
            _ensure_supervisor(home)
        now = _find_ready(home, name)
        return now if now and (now.started_at != old.started_at or now.refusal_count > old.refusal_count) else None

    answer = _until(find_answer, home, name)
    if answer.started_at != old.started_at:
        return True
    if supervisor.alive:
        raise TermbusError("CONFLICT", answer.refusal or f"{name} was not replaced")
    return False


def _ensure_supervisor(home: Home) -> ServiceInfo:
    """Start one if it has died, as the first release's does at a restart on a Python without `os.memfd_create`."""
    while not (info := find_service(home, "supervisor")):
        # A supervisor that stops is the last to exit, so any service that is left has lost its supervisor.
        if not find_services(home):
            raise TermbusError("UNAVAILABLE", "termbus was shut down during the restart")
        start_in_background(home, None)
    return info


def _find_ready(home: Home, name: str) -> ServiceInfo | None:
    info = find_service(home, name)
    return info if info and info.ready else None


def _resume_if_suspended(info: ServiceInfo) -> None:
    """A supervisor in the foreground may have been suspended with Ctrl+Z."""
    with suppress(psutil.Error):
        if (process := psutil.Process(info.pid)).status() == psutil.STATUS_STOPPED:
            process.resume()


def _until(condition: Callable[[], T | None], home: Home, what: str) -> T:
    deadline = time.monotonic() + _START_SECONDS
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TermbusError(
                "TIMEOUT", f"{what} was not ready within {_START_SECONDS:g} s: see the logs in {home.logs}"
            )
        time.sleep(_POLL_SECONDS)
    return value

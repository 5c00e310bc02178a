"""One service that the supervisor watches and restarts, whether it started the process or found it running."""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import psutil

from termbus._bus.home import Home
from termbus_runtime.service import REFUSED_TO_START
from termbus_runtime.service_info import ServiceInfo, find_service, last_heartbeat, read_info
from termbus_runtime.shutdown import request_shutdown
from termbus_supervisor import system
from termbus_supervisor.health import Health
from termbus_supervisor.launcher import Launcher
from termbus_supervisor.service_process import Child, ServiceProcess

log = logging.getLogger(__name__)


class ManagedService:
    def __init__(self, home: Home, launcher: Launcher, kind: str, name: str, arguments: Sequence[str] = ()) -> None:
        self.name = name
        self.arguments = arguments
        self.wanted = False
        """Whether to start a process when there is none."""
        self.restarts = 0
        self.info: ServiceInfo | None = find_service(home, name)
        self.child: ServiceProcess[Child] | None = None
        self.failure: str | None = None
        """Why its last process exited before it was ready."""
        self.stopped = False
        """Whether its last process is known to have carried out a stop, which for a worker means ending its runs."""
        self._returncode: int | None = None
        self._home = home
        self._launcher = launcher
        self._module = f"termbus_{kind}"
        self._health = Health()
        self._start_at = 0.0
        self._replacing = False
        self._asked_to_stop: ServiceInfo | None = None

    @property
    def present(self) -> bool:
        return bool(self.info or self.child)

    @property
    def ready(self) -> bool:
        return bool(self.info and self.info.ready)

    @property
    def pid(self) -> int | None:
        return self.child.process.pid if self.child else self.info.pid if self.info else None

    def poll(self) -> None:
        """Notice that the process has exited or become ready, and start another if one is due."""
        if self.present and self._has_exited():
            self._on_exit()
        if not self.ready:
            self.info = find_service(self._home, self.name)
        elif self.info and self.info.pid != self.pid and not self.info.alive:
            # Another process had the lock while the child was starting. Now it is the child's turn.
            self.info = find_service(self._home, self.name) or self.info
        if self.wanted and not self.present and time.monotonic() >= self._start_at:
            self._start()

    def tick(self) -> None:
        """Call this once per heartbeat interval. It kills a process that has hung."""
        if (pid := self.pid) and self._health.is_hung(last_heartbeat(self._home, self.name), ready=self.ready):
            log.warning("%s has stopped answering, and is being replaced", self.name)
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                if not self._has_exited():
                    process.kill()

    def start_now(self) -> None:
        """Have the next `poll` start a process if there is none, however the last one ended."""
        self.wanted, self.failure, self._start_at = True, None, 0.0

    def stop(self) -> None:
        """Call this until it is no longer `present`. A process that is starting is asked once it has its lock."""
        self.wanted = False
        if self.info and not (self._asked_to_stop and self._asked_to_stop.started_at == self.info.started_at):
            self._asked_to_stop = self.info
            request_shutdown(self._home, self.info, "stop")

    def kill(self) -> None:
        self.wanted = False
        if self.child:
            self.child.process.kill()

    def _has_exited(self) -> bool:
        if self.child:
            self._returncode = self.child.process.poll()
        elif self.info and not self.info.alive:
            try:
                self._returncode = system.poll_child(self.info.pid)
            except ChildProcessError:
                return True
        return self._returncode is not None

    def _on_exit(self) -> None:
        child, info, code, was_ready = self.child, self.info, self._returncode, self.ready
        self.info = self.child = self._returncode = None
        if code == REFUSED_TO_START and (holder := find_service(self._home, self.name)):
            # An earlier supervisor had started one too, and that got the lock.
            self.info = holder
            return
        last = read_info(self._home, self.name)
        completed = last.completed if last and info and last.started_at == info.started_at else None
        # A service of the first release records nothing. One that this process started exits with 0 only when asked.
        self.stopped = completed == "stop" or (completed is None and child is not None and code == 0)
        cleanly = code == 0 or (code is None and completed is not None)
        if child and not was_ready and code is not None and code > 0:
            self.failure = child.last_error()
        if self.wanted and not cleanly:
            why = self.failure if code == REFUSED_TO_START else f"code {code}" if code else "cause unknown"
            log.log(logging.WARNING if was_ready else logging.INFO, "%s has ended (%s)", self.name, why)
        self._start_at = time.monotonic() + self._health.ended(cleanly=cleanly)
        self._replacing = True

    def _start(self) -> None:
        self.stopped = False
        try:
            launch = partial(self._launcher.launch, self._module, self.arguments)
            self.child = ServiceProcess(self._home, self.name, launch)
        except OSError as error:
            self.failure = f"{self.name} cannot be started: {error}"
            log.warning("%s", self.failure)
            self._start_at = time.monotonic() + self._health.ended(cleanly=False)
        else:
            self.restarts += self._replacing
            self._replacing = False

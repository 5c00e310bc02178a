"""Starting services through the fork server, `termbus_runtime.fork_server`, which describes the messages.

The fork server only saves time and memory. Whenever it is missing, outdated, hung or not yet ready, a service is
started in the plain way, which also lets one that cannot be imported say why. A new fork server follows such a start.
"""

import json
import logging
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO

assert sys.platform == "linux"

from termbus._bus.home import Home
from termbus_supervisor import system
from termbus_supervisor.launcher import Launcher
from termbus_supervisor.service_process import Child, open_output, spawn

# Newly installed code may have to be compiled first, on a busy machine. `termbus up` waits for 60 s in all.
_IMPORT_SECONDS = 25.0
# A fork or an exit takes milliseconds. The supervisor does nothing else while it waits for one.
_ANSWER_SECONDS = 2.0
_MAX_ANSWER_BYTES = 32

log = logging.getLogger(__name__)


@dataclass
class _ForkedChild:
    pid: int
    returncode: int | None = None

    def poll(self) -> int | None:
        if self.returncode is None:
            self.returncode = system.poll_child(self.pid)
        return self.returncode

    def kill(self) -> None:
        if self.poll() is None:
            os.kill(self.pid, signal.SIGKILL)


class _ForkServer:
    def __init__(self, home: Home) -> None:
        self.ready = False
        self._deadline = time.monotonic() + _IMPORT_SECONDS
        self._requests, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._requests.setblocking(False)
        with theirs, open_output(home, "fork-server") as output:
            # A service's command line is written over this one, so it has to be as long as a worker's.
            arguments = ["--supervisor", str(os.getpid())]
            self.process = spawn(home, "termbus_runtime.fork_server", arguments, output, stdin=theirs.fileno())

    @property
    def loading(self) -> bool:
        return not self.ready and time.monotonic() < self._deadline

    def poll(self) -> None:
        if self.loading:
            with suppress(OSError):
                if self._requests.recv(_MAX_ANSWER_BYTES):
                    self.ready = True
                    log.info("the fork server is ready, as pid %d", self.process.pid)
        elif not self.ready:
            self.process.kill()

    def fork(self, argv: list[str], output: BinaryIO) -> Child:
        """Raises OSError or ValueError if there is no answer."""
        reply, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with reply:
            with theirs:
                socket.send_fds(self._requests, [json.dumps(argv).encode()], [output.fileno(), theirs.fileno()])
            reply.settimeout(_ANSWER_SECONDS)
            return _ForkedChild(int(reply.recv(_MAX_ANSWER_BYTES)))

    def kill(self) -> None:
        self.ready, self._deadline = False, 0.0
        self.process.kill()
        self._requests.close()


class ForkingLauncher(Launcher):
    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self._server: _ForkServer | None = None
        self._missed = False
        """Whether a service has been started in the plain way since the last fork server was."""

    @property
    def pid(self) -> int | None:
        return self._server.process.pid if self._server else None

    @property
    def preparing(self) -> bool:
        return bool(self._server and self._server.loading)

    def prepare(self) -> None:
        self._missed = False
        try:
            self._server = self._server or _ForkServer(self._home)
        except OSError as error:
            log.info("the fork server cannot be started: %s", error)

    def launch(self, module: str, arguments: Sequence[str], output: BinaryIO) -> Child:
        if self._server and self._server.ready:
            try:
                return self._server.fork([module, *arguments], output)
            except (OSError, ValueError):
                log.info("the fork server is outdated or does not answer, so %s starts without it", module)
                self._server.kill()
        self._missed = True
        return super().launch(module, arguments, output)

    def poll(self, *, settled: bool) -> None:
        if self._server and (code := self._server.process.poll()) is not None:
            log.info("the fork server has ended (code %d)", code)
            self.release()
        if self._server:
            self._server.poll()
        elif self._missed and settled:
            self.prepare()

    def release(self) -> None:
        if self._server:
            self._server.kill()
            with suppress(subprocess.TimeoutExpired):
                self._server.process.wait(_ANSWER_SECONDS)
            self._server = None

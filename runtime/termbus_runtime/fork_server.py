"""The fork server, on Linux: it has imported all four services, and forks one whenever its supervisor asks.

The services share the pages of those imports, and a successor starts in milliseconds. The supervisor starts this
process just as it would a service, and it never has a thread, an event loop or a ZeroMQ context. So a copy of it needs
only a session, a log and a command line of its own to be like `python -P -m termbus_KIND`.

Its stdin is a Unix socket of packets. It sends one packet when it is ready. Each request is a JSON list of a module and
its arguments, with two descriptors: the file for the service's output, and a socket on which the service sends its pid.
On any trouble that socket closes unanswered. A supervisor of an earlier release may run this, so the form is fixed.
"""

import gc
import importlib
import json
import os
import signal
import socket
import sys
import time
from contextlib import suppress
from typing import NamedTuple

assert sys.platform == "linux"

from termbus_runtime import linux
from termbus_runtime.loaded_code import LoadedCode
from termbus_runtime.run_mark import drop_run_mark
from termbus_runtime.utf8_mode import reexec_if_ascii

_SERVICES = ("termbus_broker", "termbus_gateway", "termbus_ptyworker", "termbus_taskworker")
_MAX_REQUEST_BYTES = 64 << 10
_REPARENT_POLL_SECONDS = 0.0002


class _Request(NamedTuple):
    argv: list[str]
    output: int
    reply: int


def _import_services() -> None:
    gc.disable()
    importlib.import_module("uvloop")
    _import_aiohttp()
    for service in _SERVICES:
        if preload := getattr(importlib.import_module(f"{service}.__main__"), "preload", None):
            preload()
    # A collection writes to every object that it walks, which would copy every page into every service.
    gc.freeze()
    gc.enable()


def _import_aiohttp() -> None:
    """At import, aiohttp loads 3 MB of trusted certificates for its client, which no service uses."""
    before = os.environ.get(variable := "SSL_CERT_FILE")
    os.environ[variable] = os.devnull
    importlib.import_module("aiohttp")
    if before is None:
        del os.environ[variable]
    else:
        os.environ[variable] = before


def _serve(supervisor: int) -> _Request:
    """This returns only in a new service's process, which is by then the supervisor's child."""
    began = time.time()
    try:
        _import_services()
    except Exception as error:
        sys.exit(f"the services cannot be imported: {type(error).__name__}: {error}")
    code = LoadedCode(began)
    with socket.socket(fileno=os.dup(sys.stdin.fileno())) as requests:
        requests.send(b"ready")
        while True:
            packet, descriptors, _, _ = socket.recv_fds(requests, _MAX_REQUEST_BYTES, len(_Request._fields))
            if not packet or code.is_outdated():
                os._exit(0)
            if _fork_for(supervisor):
                return _Request(json.loads(packet), *descriptors)
            for descriptor in descriptors:
                os.close(descriptor)


def _fork_for(supervisor: int) -> bool:
    """True in the new process. Two forks make that an orphan, which the supervisor adopts as subreaper."""
    if middle := os.fork():
        os.waitpid(middle, 0)
        return False
    middle = os.getpid()
    if os.fork():
        os._exit(0)
    while os.getppid() == middle:
        time.sleep(_REPARENT_POLL_SECONDS)
    if os.getppid() != supervisor:
        os._exit(0)
    return True


def _become_service(request: _Request) -> None:
    os.setsid()
    with open(os.devnull, "rb") as nothing:
        for source, standard in ((nothing.fileno(), 0), (request.output, 1), (request.output, 2)):
            os.dup2(source, standard)
    os.close(request.output)
    sys.orig_argv[-len(sys.argv) :] = request.argv
    sys.argv = request.argv
    # A name is a convenience, and a sandbox may refuse it.
    with suppress(OSError):
        linux.rename_process(request.argv[0], sys.orig_argv)
    # The machine's time zone may have changed since the imports.
    time.tzset()
    try:
        os.write(request.reply, b"%d" % os.getpid())
    except BrokenPipeError:
        # The supervisor has died, or has given up waiting and started the service itself.
        os._exit(0)
    os.close(request.reply)


def main() -> int:
    """`python -P -m termbus_runtime.fork_server --supervisor PID`"""
    reexec_if_ascii()
    drop_run_mark()
    supervisor = int(sys.argv[2])
    # The end of its stdin would not reach a process that is suspended or hung. Services do not inherit this.
    linux.signal_at_parent_exit(signal.SIGKILL)
    if os.getppid() != supervisor:
        return 0
    _become_service(_serve(supervisor))
    # Python raises this event for `-m`, and audit hooks should see no difference.
    sys.audit("cpython.run_module", sys.argv[0])
    return int(sys.modules[f"{sys.argv[0]}.__main__"].main())


if __name__ == "__main__":
    sys.exit(main())

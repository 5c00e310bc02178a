"""What every service has: a name that no other process has, a log, a heartbeat, and an orderly shutdown."""

import asyncio
import faulthandler
import gc
import io
import itertools
import logging
import os
import signal
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from logging.handlers import RotatingFileHandler

from msgspec import to_builtins
from zmq import ZMQError

from termbus._bus.home import Home
from termbus_contracts.config import MIB
from termbus_contracts.errors import TermbusError
from termbus_contracts.runs import RUN_VARIABLES
from termbus_contracts.workers import HEARTBEAT_SECONDS
from termbus_runtime.advertise import restore_connection, update_connection
from termbus_runtime.background import BackgroundTasks
from termbus_runtime.config import load_config
from termbus_runtime.endpoints import find_endpoints
from termbus_runtime.files import open_private, write_private
from termbus_runtime.home_watch import HomeWatch
from termbus_runtime.ports import port_file
from termbus_runtime.problems import Problems
from termbus_runtime.remote import home_id, watching_broker
from termbus_runtime.run_mark import drop_run_mark
from termbus_runtime.service_info import ServiceLock, ShutdownMode, find_services
from termbus_runtime.shutdown import defer_shutdown_requests, on_shutdown_request
from termbus_runtime.successor import why_not_hand_over
from termbus_runtime.utf8_mode import reexec_if_ascii

REFUSED_TO_START = 78
"""The exit code of a service that has said on stderr why it cannot run (EX_CONFIG)."""
# A killed predecessor's lock is freed only when the kernel has finished with it.
_LOCK_TIMEOUT_SECONDS = 1.0
# Every keystroke and every event passes through these services, so they get a faster loop and allocator.
_RELAYS = ("broker", "gateway")
# With less, each event of a flood is copied into fresh pages, which is a quarter of a relay's work.
_RELAY_FREE_MEMORY_BYTES = 4 * MIB

log = logging.getLogger(__name__)


class Service:
    def __init__(self, home: Home, lock: ServiceLock) -> None:
        self.home = home
        self.name = lock.info.name
        self.kind = lock.info.kind
        self.config = load_config(home)
        self.endpoints = find_endpoints(home, self.config.bus)
        self.lock = lock
        self.shutdown_requested: asyncio.Future[ShutdownMode] = asyncio.get_running_loop().create_future()
        self.remote = bool(self.config.bus.host) and self.kind not in ("broker", "supervisor")
        self.problems = Problems(self._recorded_problems)
        self.before_hand_over: Callable[[], Awaitable[str | None]] | None = None
        """The service's own last step before a hand-over is granted. It gives the reason if it has to refuse."""
        self.on_heartbeat: Callable[[], object] = lambda: None
        """The service's own periodic work. It shares this timer because waking is most of an idle service's cost."""
        self.home_watch = HomeWatch(home)
        self._home_lost = False
        self._tasks = BackgroundTasks()
        with suppress(FileNotFoundError):
            # Without this file, a successor would choose other ports than the ones that the rest are using.
            self.home_watch.keep(path := port_file(home), partial(write_private, path, path.read_bytes()))
        if self.remote:
            self.advertise_bus()

    def advertise_bus(self) -> None:
        """Tell this machine's clients where the bus is: the broker's job, unless that is on another machine."""
        endpoints = self.endpoints
        keys = {"curve": to_builtins(endpoints.curve)} if endpoints.curve else {}
        update_connection(
            self.home, control=endpoints.control, publish=endpoints.publish, subscribe=endpoints.subscribe, **keys
        )

    def has_lost_home(self) -> bool:
        """Whether the files are no longer this service's. It then stops, and must leave alone whatever is there now."""
        if not self._home_lost and self.home_watch.deleted:
            self._lose_home(f"{self.home.state} has been deleted")
        return self._home_lost

    def restore_files(self) -> None:
        """Make again what others need in order to find and reach this service."""
        try:
            if not self.lock.renew():
                self._lose_home(f"its lock in {self.home.services} was removed, and another process has taken its name")
                return
            self.home_watch.restore()
            restore_connection(self.home)
        except (OSError, ZMQError, TermbusError) as error:
            self.problems.add_temporary(f"{self.name} cannot make its files in {self.home.runtime} again: {error}")

    def _lose_home(self, cause: str) -> None:
        log.warning("%s is stopping, because %s", self.name, cause)
        self._home_lost = True
        self._begin_shutdown("stop")

    def ready(self) -> None:
        if not self.lock.info.ready:
            self.lock.info.ready = True
            self.lock.write()
            # Objects from start-up are never freed, so the garbage collector need not walk them.
            gc.freeze()
            log.info("%s is ready, as pid %d", self.name, os.getpid())

    def shut_down(self, mode: ShutdownMode) -> None:
        """A stop is always granted. A hand-over is granted once the installed code has shown that it can take over."""
        if mode == "hand_over":
            self._tasks.start(self._hand_over_or_refuse())
        else:
            self._begin_shutdown(mode)

    def _begin_shutdown(self, mode: ShutdownMode) -> None:
        if not self.shutdown_requested.done():
            log.info("shutting down: %s", mode)
            self.shutdown_requested.set_result(mode)

    async def _hand_over_or_refuse(self) -> None:
        reason = await asyncio.to_thread(why_not_hand_over, self.kind)
        if reason is None and self.before_hand_over and not self.shutdown_requested.done():
            reason = await self.before_hand_over()
        if reason is None:
            self._begin_shutdown("hand_over")
            return
        info = self.lock.info
        info.refusal = f"{self.name} was not replaced, because {reason}"
        info.refusal_count += 1
        log.warning("%s", info.refusal)
        self.lock.write()

    def _recorded_problems(self) -> list[str]:
        """The broker reports them for its whole home, since the supervisor and the gateway send it no problems."""
        infos = find_services(self.home) if self.kind == "broker" else [self.lock.info] if self.remote else []
        return [text for info in infos for text in (info.refusal, info.problem) if text]


def run_service(kind: str, serve: Callable[[Service], Awaitable[None]], name: str | None = None) -> int:
    """Run `serve` as this process's whole job, and give the exit code.

    `serve` calls `ready()`, and returns once `shutdown_requested` is done.
    A worker without a `name` takes the first free one.
    """
    reexec_if_ascii()
    drop_run_mark()
    for variable in RUN_VARIABLES:
        os.environ.pop(variable, None)
    try:
        home = Home.find()
        home.create()
        defer_shutdown_requests()
        lock = _claim(home, kind, name)
        start_log(home, lock.info.name)
        _tune_for_messages(kind)
        with asyncio.Runner(loop_factory=partial(_new_loop, kind)) as runner:
            runner.run(_run(home, lock, serve))
    except TermbusError as error:
        print(error.message, file=sys.stderr)
        return REFUSED_TO_START
    return 0


def _tune_for_messages(kind: str) -> None:
    if sys.platform == "linux" and kind != "supervisor":
        from termbus_runtime.linux import keep_freed_memory
        from termbus_runtime.scheduler_slice import start_zmq_with_short_slices

        start_zmq_with_short_slices()
        if kind in _RELAYS:
            keep_freed_memory(_RELAY_FREE_MEMORY_BYTES)


def _new_loop(kind: str) -> asyncio.AbstractEventLoop:
    """A loop that can watch ZeroMQ's descriptors, which the default on Windows cannot."""
    # uvloop takes a tenth off a keystroke's echo in the relays. A worker would gain little from it, and uvloop stops
    # watching a descriptor that reports an error, as a child's closed pipe does.
    if sys.platform != "win32" and kind in _RELAYS:
        import uvloop

        return uvloop.new_event_loop()
    return asyncio.SelectorEventLoop()


def _claim(home: Home, kind: str, name: str | None) -> ServiceLock:
    if name is None and kind.endswith("worker"):
        stem = f"{kind}-{home_id(home)}" if load_config(home).bus.host else kind
        candidates = (ServiceLock(home, f"{stem}-{number}", kind) for number in itertools.count(1))
        return next(lock for lock in candidates if lock.claim())
    lock = ServiceLock(home, name or kind, kind)
    if not lock.claim(_LOCK_TIMEOUT_SECONDS):
        raise TermbusError("CONFLICT", f"{name or kind} is already running in {home.runtime}: see `termbus status`")
    return lock


async def _run(home: Home, lock: ServiceLock, serve: Callable[[Service], Awaitable[None]]) -> None:
    service = Service(home, lock)
    on_shutdown_request(home, service.name, service.shut_down)
    heartbeats = asyncio.create_task(_send_heartbeats(service))
    try:
        await (_serve_with_remote_broker(service, serve) if service.remote else serve(service))
        if service.shutdown_requested.done():
            lock.info.completed = service.shutdown_requested.result()
            # Without this record the exit counts as a crash, which errs on the safe side.
            with suppress(OSError):
                lock.write()
    finally:
        heartbeats.cancel()
        # asyncio closes its wake-up socket before it unregisters it, and a signal in between would log a traceback.
        signal.set_wakeup_fd(-1)


async def _serve_with_remote_broker(service: Service, serve: Callable[[Service], Awaitable[None]]) -> None:
    refused = False

    def on_refusal() -> None:
        nonlocal refused
        refused = True
        service.shut_down("stop")

    with watching_broker(service.endpoints, on_refusal):
        await serve(service)
    if refused:
        remedy = "copy client.public from the keys folder here to allowed/NAME.public in the broker's, and start again"
        raise TermbusError("FORBIDDEN", f"the broker does not know this machine's key: {remedy}")


async def _send_heartbeats(service: Service) -> None:
    while True:
        if not service.has_lost_home():
            service.restore_files()
            service.lock.heartbeat()
        await asyncio.sleep(HEARTBEAT_SECONDS)
        # An error in a callback of the loop's is logged, and does not end the heartbeats.
        asyncio.get_running_loop().call_soon(lambda: service.on_heartbeat())


class _PrivateLog(RotatingFileHandler):
    def _open(self) -> io.TextIOWrapper:
        return open(self.baseFilename, "a", encoding="utf-8", errors="backslashreplace", opener=open_private)


def start_log(home: Home, name: str) -> None:
    """Log to a rotating file, and to stderr as well unless the supervisor started this process."""
    handlers: list[logging.Handler] = [_PrivateLog(home.logs / f"{name}.log", maxBytes=MIB, backupCount=3, delay=True)]
    if not os.environ.pop("TERMBUS_SUPERVISED", None):
        handlers.append(logging.StreamHandler())
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s", handlers=handlers)
    # A full disk must not turn a line of the log into a crash.
    logging.raiseExceptions = False
    # pythonw.exe, which a logon task runs, has no stderr.
    if sys.stderr:
        faulthandler.enable()

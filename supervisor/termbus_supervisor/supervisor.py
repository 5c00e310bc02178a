"""The supervisor: it starts the four services or takes them over, replaces any that dies or hangs, and stops them."""

import asyncio
import logging
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from urllib.parse import urlsplit

from msgspec import Struct, field

from termbus._bus.async_bus import AsyncBus
from termbus._bus.connection import stored_connection
from termbus._bus.ssh_agents import agents_file
from termbus_contracts import wire
from termbus_contracts.errors import TermbusError
from termbus_contracts.fields import R, Request
from termbus_contracts.operations.catalog import GetStatus, Shutdown
from termbus_contracts.workers import HEARTBEAT_SECONDS
from termbus_runtime import fd_store
from termbus_runtime.background import BackgroundTasks
from termbus_runtime.base_environment import base_environment_file, create_base_environment
from termbus_runtime.files import retry_while_in_use
from termbus_runtime.open_files import descriptor_limit, use_hard_limit
from termbus_runtime.service import Service, run_service
from termbus_runtime.service_info import find_services
from termbus_runtime.shutdown import request_shutdown
from termbus_supervisor import system
from termbus_supervisor.descriptor_store import DescriptorStore, StoreContents
from termbus_supervisor.managed_service import ManagedService
from termbus_supervisor.service_process import command_line, service_environment

if sys.platform == "linux":
    from termbus_supervisor.forking_launcher import ForkingLauncher as Launcher
else:
    from termbus_supervisor.launcher import Launcher

# While a service is starting or stopping, someone is waiting for it.
_FAST_POLL_SECONDS = 0.01
_SECOND_INTERRUPT_SECONDS = 5.0
# How long `down` waits for a service to come back, when it needs that one to end runs.
_RECOVERY_SECONDS = 20.0
# A worker looks for a new supervisor at each heartbeat. One of the first release never says when it has sent all.
_DESCRIPTORS_SECONDS = 2 * HEARTBEAT_SECONDS
# How many of a worker's processes may die during one `down`, before that gives up.
_STOP_ATTEMPTS = 10

log = logging.getLogger(__name__)


@dataclass
class SupervisorOptions:
    port: int | None = None
    down: bool = False
    login: bool = False
    resume: int | None = None
    announce: Callable[[], None] | None = None
    """Called on a thread once every service is ready. Only a supervisor in a terminal's foreground has it."""


class ReexecState(Struct):
    """What the supervisor passes to itself when it re-executes, which may be as a later release."""

    port: int | None = None
    foreground: bool = False
    restarts: dict[str, int] = {}
    descriptors: StoreContents = field(name="holdings", default_factory=dict)


class _HomeLostError(Exception):
    """Ends whatever the supervisor is doing: the files that it would go by are gone, or are another termbus's."""


def supervise(options: SupervisorOptions) -> int:
    # This comes first: after a re-execution, the stored descriptors may fill nearly all of the original limit.
    use_hard_limit()
    os.environ["TERMBUS_SUPERVISED"] = "1"
    return run_service("supervisor", lambda service: Supervisor(service, options).serve())


class Supervisor:
    def __init__(self, service: Service, options: SupervisorOptions) -> None:
        self._service = service
        self._options = options
        home = service.home
        self._state = ReexecState(options.port, foreground=options.announce is not None)
        if options.resume is not None:
            self._state = wire.unpack(system.read_reexec_state(options.resume), ReexecState)
        store_path = fd_store.store_path(home) if fd_store.SUPPORTED else None
        self._store = DescriptorStore(store_path, self._state.descriptors)
        self._store.on_full = self._on_store_full
        if store_path:
            service.home_watch.keep_socket(store_path, self._store.listen)
        self._launcher = Launcher(home)
        self._manage = partial(ManagedService, home, self._launcher)
        self._broker = self._manage("broker", "broker")
        self._gateway = self._manage("gateway", "gateway")
        self._workers = [self._manage(kind, f"{kind}-1", [f"{kind}-1"]) for kind in ("ptyworker", "taskworker")]
        self._managed = [self._broker, self._gateway, *self._workers]
        for managed in self._managed:
            managed.restarts = self._state.restarts.get(managed.name, 0)
        if self._state.port is None and any(managed.present for managed in self._managed):
            url = stored_connection(home).get("url")
            # Port 0 keeps the one that the gateway has, which an earlier `up` may have been given.
            self._state.port = 0 if url and urlsplit(url).port != service.config.port else None
        self._gateway.arguments = [] if self._state.port is None else ["--port", str(self._state.port)]
        if options.login:
            # No `up` has named a folder, and the page can start nothing without a workspace.
            self._gateway.arguments = [*self._gateway.arguments, "--root", os.path.expanduser("~")]
        self._tasks = BackgroundTasks()
        self._wakeup = asyncio.Event()
        self._started = asyncio.Event()
        self._tick_due = False
        service.on_heartbeat = self._on_heartbeat
        self._interrupted_at = -_SECOND_INTERRUPT_SECONDS

    async def serve(self) -> None:
        shutdown = self._service.shutdown_requested
        shutdown.add_done_callback(lambda _: self._wakeup.set())
        system.on_child_exit(self._wakeup.set)
        if self._state.foreground:
            system.on_interrupt(lambda: self._tasks.start(self._on_interrupt()))
            logging.getLogger().addHandler(to_terminal := logging.StreamHandler())
            to_terminal.setLevel(logging.WARNING)
        try:
            system.become_subreaper()
        except OSError as error:
            self._set_problem(f"a run may lose its exit code when its worker is replaced (prctl: {error.strerror})")
        self._service.before_hand_over = self._reexec
        try:
            if not self._options.down:
                await self._start()
                await self._supervise_until(shutdown.done, poll_fast=False)
            await self._stop()
        except _HomeLostError:
            await self._stop_without_home()
        finally:
            self._launcher.release()
        await self._tasks.cancel()

    async def _start(self) -> None:
        resumed = self._options.resume is not None
        # After a re-execution, `termbus restart` goes on to replace the other services.
        if resumed or not all(managed.present for managed in self._managed):
            self._launcher.prepare()
        if not resumed and not any(managed.present for managed in self._managed):
            home, config = self._service.home, self._service.config
            if trouble := await asyncio.to_thread(create_base_environment, home, config, login=self._options.login):
                log.warning("%s", trouble)
        for managed in self._managed:
            managed.wanted = resumed
        await self._supervise_until(lambda: not self._launcher.preparing)
        if not resumed:
            # The broker and the gateway can refuse to start. They go first, so that a failed start touches no run.
            await self._start_services([self._broker, self._gateway])
            await self._start_services(self._workers)
        await self._wait_for_descriptors()
        self._service.ready()
        self._started.set()
        if announce := self._options.announce:
            self._tasks.start(asyncio.to_thread(announce))

    async def _start_services(self, group: list[ManagedService]) -> None:
        for managed in group:
            managed.wanted = True
        await self._supervise_until(lambda: self._failure() or all(managed.ready for managed in self._wanted()))
        if failure := self._failure():
            await self._abandon_start()
            raise TermbusError("UNAVAILABLE", failure)

    async def _wait_for_descriptors(self) -> None:
        """A worker that was here before this supervisor loses its runs if it dies before it has stored them again."""
        deadline = time.monotonic() + _DESCRIPTORS_SECONDS
        running = [worker for worker in self._workers if worker.ready]
        await self._supervise_until(
            lambda: all(self._store.has_all_of(worker.name) for worker in running) or time.monotonic() > deadline
        )

    async def _abandon_start(self) -> None:
        started = [managed for managed in self._managed if managed.child]
        for managed in self._managed:
            managed.wanted = False
        for managed in started:
            managed.kill()
        await self._supervise_until(lambda: not any(managed.child for managed in started))
        if not any(managed.present for managed in self._managed):
            self._remove_runtime_files()

    async def _stop(self) -> None:
        home, lock = self._service.home, self._service.lock
        lock.info.ready = False
        lock.write()
        self._gateway.wanted = False
        known = {managed.name for managed in self._managed} | {self._service.name}
        infos = [info for info in find_services(home) if info.name not in known]
        others = [self._manage(info.kind, info.name, [info.name]) for info in infos]
        self._managed += others
        unfinished = await self._end_runs([*self._workers, *others])
        for managed in (self._gateway, self._broker):
            await self._stop_services([managed])
        if unfinished:
            # The runtime files stay, so that the next `down` tries again.
            worker = unfinished[0]
            cause = worker.failure or f"it keeps dying, see its log in {home.logs}"
            raise TermbusError(
                "UNAVAILABLE", f"{worker.name} could not end its runs, which may still be going: {cause}"
            )
        self._remove_runtime_files()

    async def _end_runs(self, workers: list[ManagedService]) -> list[ManagedService]:
        """Stop these workers, and give those that never carried that out.

        Only a worker can end its runs. So one that is missing, dies or hands over gets a successor for the purpose.
        """
        for _ in range(_STOP_ATTEMPTS):
            await self._prepare_to_stop(workers)
            await self._stop_services(workers)
            workers = [worker for worker in workers if not worker.stopped]
            if all(worker.failure for worker in workers):
                break
        return workers

    async def _prepare_to_stop(self, workers: list[ManagedService]) -> None:
        """Get the workers running, and the broker too: it stops the queued runs, and stores how the others end."""
        needed = [self._broker, *workers]
        for managed in needed:
            managed.start_now()
        deadline = time.monotonic() + _RECOVERY_SECONDS
        await self._supervise_until(lambda: self._broker.ready or self._broker.failure or time.monotonic() > deadline)
        try:
            await self._call_broker(Shutdown())
        except TermbusError as error:
            log.warning("queued runs were not stopped, and will start at the next `up`: %s", error.message)
        await self._supervise_until(
            lambda: all(it.ready for it in needed) or self._failure() or time.monotonic() > deadline
        )

    async def _stop_without_home(self) -> None:
        """Stop the processes that are known, and start none. Each one may have noticed by itself already."""
        for managed in self._managed:
            if managed.child and not managed.ready:
                managed.kill()
        for group in (self._workers, [self._gateway, self._broker]):
            infos = [managed.info for managed in group if managed.info and managed.ready]
            for info in infos:
                request_shutdown(self._service.home, info, "stop")
            while any(info.alive for info in infos):
                system.reap_orphans((), lambda pid, returncode: None)
                await asyncio.sleep(_FAST_POLL_SECONDS)

    def _remove_runtime_files(self) -> None:
        retry_while_in_use(lambda: base_environment_file(self._service.home).unlink(missing_ok=True))
        retry_while_in_use(lambda: agents_file(self._service.home).unlink(missing_ok=True))
        retry_while_in_use(lambda: self._service.home.connection_file.unlink(missing_ok=True))

    async def _stop_services(self, group: list[ManagedService]) -> None:
        def gone() -> bool:
            for managed in group:
                managed.stop()
            return not any(managed.present for managed in group)

        await self._supervise_until(gone)

    async def _reexec(self) -> str | None:
        """Replace this process with the installed code. This returns only if a stop came first, or with a failure."""
        await self._started.wait()
        if self._service.shutdown_requested.done():
            return None
        log.info("replacing this process with the code now installed")
        self._launcher.release()
        self._store.close()
        self._state.descriptors = dict(self._store.contents)
        self._state.restarts = {managed.name: managed.restarts for managed in self._managed}
        try:
            system.reexec(
                lambda state_fd: command_line("termbus_supervisor", ["--resume", str(state_fd)]),
                service_environment(self._service.home),
                wire.pack(self._state),
                [descriptor for entry in self._store.entries() for descriptor in entry.descriptors.values()],
            )
        except OSError as error:
            self._store.listen()
            return f"the installed code could not be executed ({error.strerror}): run `termbus restart` again"

    async def _supervise_until(self, condition: Callable[[], object], *, poll_fast: bool = True) -> None:
        while True:
            self._wakeup.clear()
            try:
                self._poll()
            except OSError as error:
                # As when the whole system is out of descriptors. To exit would be to close those of every run.
                self._service.problems.add_temporary(f"the supervisor cannot check its services: {error}")
            if condition():
                return
            starting = self._launcher.preparing or not all(managed.ready for managed in self._wanted())
            with suppress(TimeoutError):
                async with asyncio.timeout(_FAST_POLL_SECONDS if poll_fast or starting else None):
                    await self._wakeup.wait()

    def _on_heartbeat(self) -> None:
        self._tick_due = True
        self._wakeup.set()

    def _poll(self) -> None:
        if self._service.has_lost_home():
            raise _HomeLostError
        # If this process cannot write a heartbeat, the silence of the others says nothing about them.
        tick, self._tick_due = self._tick_due and self._service.lock.heartbeat(), False
        # The gateway is not wanted during a stop.
        self._launcher.poll(settled=all(managed.wanted and managed.ready for managed in self._managed))
        for managed in self._managed:
            managed.poll()
            if tick:
                managed.tick()
        children = {pid for pid in (self._launcher.pid, *(managed.pid for managed in self._managed)) if pid}
        if not system.reap_orphans(children, self._store.store_exit):
            self._wakeup.set()
        lock = self._service.lock
        if (restarts := {managed.name: managed.restarts for managed in self._managed}) != lock.info.restarts:
            lock.info.restarts = restarts
            lock.write()

    def _on_store_full(self) -> None:
        self._set_problem(
            f"the supervisor has reached its limit of {descriptor_limit()} descriptors, so some runs would not "
            "survive a crash of their worker: raise the hard limit (`ulimit -Hn`) before the next `termbus up`"
        )

    def _set_problem(self, problem: str) -> None:
        if (lock := self._service.lock).info.problem != problem:
            log.warning("%s", problem)
            lock.info.problem = problem
            lock.write()

    def _wanted(self) -> list[ManagedService]:
        return [managed for managed in self._managed if managed.wanted]

    def _failure(self) -> str | None:
        return next((managed.failure for managed in self._wanted() if managed.failure and not managed.ready), None)

    async def _call_broker(self, request: Request[R]) -> R:
        async with AsyncBus(
            self._service.home, retry=HEARTBEAT_SECONDS, connection=self._service.endpoints.for_clients
        ) as bus:
            return await bus.call(request)

    async def _on_interrupt(self) -> None:
        again = time.monotonic() - self._interrupted_at < _SECOND_INTERRUPT_SECONDS
        self._interrupted_at = time.monotonic()
        if again or not (warning := await self._describe_live_runs()):
            self._service.shut_down("stop")
        else:
            print(f"\n{warning}. Press Ctrl+C again to stop termbus and all of its runs.", file=sys.stderr)
            self._interrupted_at = time.monotonic()

    async def _describe_live_runs(self) -> str | None:
        """None if there are none."""
        try:
            status = await self._call_broker(GetStatus())
        except TermbusError:
            has_worker = any(worker.present for worker in self._workers)
            return "Runs may be live, and the broker is not answering" if has_worker else None
        live = status.running + status.queued
        return None if not live else "1 run is live" if live == 1 else f"{live} runs are live"

"""A live run's first process and its `on_stop` command: starting them, so that the next worker can find them.

It has those of one try at a time.
"""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from termbus_runtime.fd_store import Started, Starting, StoredDescriptors
from termbus_runtime.run_mark import can_mark, mark_of_run
from termbus_workercore import system
from termbus_workercore.io.inflight import Flag, InflightFlags
from termbus_workercore.recovery.adoption import TakeDescriptors
from termbus_workercore.recovery.fd_store_client import DescriptorStoreClient
from termbus_workercore.run.lifecycle import SpawnedProcess
from termbus_workercore.run.process_tree import ProcessTree
from termbus_workercore.run.stop_sequence import KILL, KILL_NOW
from termbus_workercore.system.interface import BeforeExec, Child, Command, InputSpool, Process, Sink

# Added to a run's uid, these name its other entries in the descriptor store, and the exit file of `on_stop`.
_ON_STOP, _INPUT = "-on_stop", "-input"
_PIDFD = "pidfd"


class RunProcesses:
    def __init__(self, uid: str, folder: Path, fd_store: DescriptorStoreClient, attempt: Callable[[], int]) -> None:
        """`folder` is for exit files."""
        self.resources = ExitStack()
        """What is closed when the try is over. All that is opened here goes into it."""
        self.first: Child | None = None
        self.tree: ProcessTree | None = None
        self.on_stop: Child | None = None
        self.inherited_input: InputSpool | None = None
        self._uid = uid
        self._folder = folder
        self._fd_store = fd_store
        self._attempt = attempt

    def start(self, spawn: Callable[[BeforeExec], Child], flags: InflightFlags) -> SpawnedProcess:
        def before_exec(started: Started | None, descriptors: dict[str, int]) -> None:
            entry = self._entry(self._uid, started, descriptors)
            if started is None and can_mark():
                entry.starting = Starting(mark_of_run(self._uid), os.getpid(), os.getppid())
            self._fd_store.store(entry)
            flags[Flag.NOT_STARTED] = False

        self.resources.close()
        try:
            child = spawn(before_exec)
        except BaseException:
            self._fd_store.remove(self._uid)
            raise
        return _spawned(self._set_first(child))

    def start_on_stop(self, command: Command) -> SpawnedProcess:
        self.on_stop = self._own(self._uid + _ON_STOP, system.spawn_pipes(command, stdin=False))
        return _spawned(self.on_stop)

    def adopt(
        self,
        spawned: SpawnedProcess | None,
        take: TakeDescriptors,
        reattach: Callable[[Process, dict[str, int]], Child | None],
    ) -> bool:
        """Whether the first process was found with its streams."""
        descriptors = take(self._uid)
        process = self._find(self._uid, spawned, descriptors)
        child = reattach(process, descriptors) if spawned else None
        if child is None:
            for descriptor in descriptors.values():
                os.close(descriptor)
        self._set_first(child or Child(process, {}))
        if child and child.sink and (spool := take(self._uid + _INPUT).get(_INPUT)) is not None:
            self.inherited_input = self.open_input_spool(child.sink, spool)
        return child is not None

    def adopt_on_stop(self, spawned: SpawnedProcess | None, take: TakeDescriptors) -> None:
        key = self._uid + _ON_STOP
        descriptors = take(key)
        process = self._find(key, spawned, descriptors)
        self.on_stop = self._own(key, system.adopt_pipes(process, descriptors) or Child(process, {}))

    def open_input_spool(self, sink: Sink, inherited: int | None = None) -> InputSpool | None:
        """None if there can be none. Input is then written all the same, and a worker's death loses what waits."""
        with suppress(OSError):
            if spool := system.open_input_spool(sink, inherited):
                self.resources.callback(spool.close)
                self.resources.callback(self._fd_store.remove, self._uid + _INPUT)
                self._fd_store.store(StoredDescriptors(self._uid + _INPUT, 0, descriptors={_INPUT: spool.descriptor}))
                return spool
        return None

    def release_stdin(self) -> None:
        """The process sees end-of-file only when the supervisor has closed its copy too."""
        assert self.first is not None
        self.first.descriptors.pop("stdin", None)
        self._store(self._uid, self.first)

    async def kill(self, *, daemons: bool) -> None:
        children = [child for child in (self.first, self.on_stop) if child]
        # The process groups go first and by one system call, since searching for the tree may be what has failed.
        for child in children:
            with suppress(OSError):
                child.process.signal(KILL)
        for child in children:
            with suppress(Exception):
                await ProcessTree(child.process).end(KILL_NOW, 0, daemons=daemons)

    def close_try(self) -> None:
        """Forget a try whose tree is gone. Its pid may soon be another's, so `first` then stands for no process."""
        self.resources.close()
        self.delete_exit_files()
        self.on_stop = self.inherited_input = None
        self.first = Child(self._find(self._uid, None, {}), {})
        self.resources.callback(self.first.close)

    @property
    def exit_file(self) -> Path:
        """That of the first process."""
        return Path(self._exit_file(self._uid))

    def delete_exit_files(self) -> None:
        for key in (self._uid, self._uid + _ON_STOP) if self.on_stop else (self._uid,):
            with suppress(OSError):
                os.unlink(self._exit_file(key))

    def _set_first(self, child: Child) -> Child:
        self.first, self.tree = child, ProcessTree(child.process)
        return self._own(self._uid, child)

    def _own(self, key: str, child: Child) -> Child:
        """Have the supervisor store a child's descriptors until the run is closed."""
        self.resources.callback(child.close)
        self.resources.callback(self._fd_store.remove, key)
        self._store(key, child)
        return child

    def _store(self, key: str, child: Child) -> None:
        process = child.process
        descriptors = child.descriptors | ({} if process.pidfd is None else {_PIDFD: process.pidfd})
        self._fd_store.store(
            self._entry(key, Started(process.pid, process.identity) if process.pid else None, descriptors)
        )

    def _entry(self, key: str, started: Started | None, descriptors: dict[str, int]) -> StoredDescriptors:
        pid = started.pid if started else 0
        return StoredDescriptors(key, pid, self._exit_file(key), dict(descriptors), started=started)

    def _find(self, key: str, spawned: SpawnedProcess | None, descriptors: dict[str, int]) -> Process:
        pid, identity = (spawned.pid, spawned.identity) if spawned else (0, "")
        return system.adopt_process(self._uid, pid, identity, Path(self._exit_file(key)), descriptors.pop(_PIDFD, None))

    def _exit_file(self, key: str) -> str:
        """Where whoever reaps the process in this worker's place leaves its exit code.

        Each try has its own, so that a code that is written late cannot pass for the next try's.
        """
        attempt = self._attempt()
        return os.path.join(self._folder, f"{key}.exit" if attempt == 1 else f"{key}.{attempt}.exit")


def _spawned(child: Child) -> SpawnedProcess:
    return SpawnedProcess(child.process.pid, child.process.identity, time.time())

"""A worker's runs and handlers in the test's own process, for the requests that only a broker may send."""

import asyncio
import os
import uuid

import pytest

from termbus._bus.home import Home
from termbus_contracts.config import Config, Limits
from termbus_contracts.launch import LaunchSpec, ProcessState
from termbus_ptyworker.pty_run import PtyRun
from termbus_runtime.background import BackgroundTasks
from termbus_taskworker.piped_run import PipedRun
from termbus_taskworker.worker import TASKWORKER
from termbus_workercore.context import WorkerContext
from termbus_workercore.handlers import HANDLERS, RequestContext
from termbus_workercore.io.inflight import InflightTable
from termbus_workercore.io.output import Publisher
from termbus_workercore.launching.launch import resolve
from termbus_workercore.recovery.fd_store_client import DescriptorStoreClient
from termbus_workercore.recovery.journal import Journal, JournalEntry
from termbus_workercore.run.lifecycle import Cause
from termbus_workercore.storage.archive import Archive
from tests.support.waiting import DEADLINE


class LocalWorker:
    def __init__(self, folder):
        self.root = folder / "work"
        self.root.mkdir()
        self._folder = folder / "workers" / "worker"
        (self._folder / "live").mkdir(parents=True)
        self._runs, self._closed, self._inflight = {}, [], InflightTable({})
        config = Config()
        self.context = WorkerContext(
            config,
            Archive(self._folder, config.limits, set(), pytest.fail),
            DescriptorStoreClient(Home.find(folder), "worker"),
            Publisher(lambda topic, body: None, config.limits.event_bytes),
            BackgroundTasks(),
            lambda uid, state, backup: None,
            pytest.fail,
        )

    def set_limits(self, **limits):
        self.context.config = Config(limits=Limits(**limits))

    def start(self, *argv, **fields):
        uid, flags = uuid.uuid4().hex, self._inflight.take()
        spec = LaunchSpec(id=uid[:6], argv=list(argv), cwd=str(self.root), **{"pty": False, "grace": 1} | fields)
        launch = resolve(spec, None, self.context.config, os.environ)
        entry = JournalEntry(spec, launch, b"", flags.slot, ProcessState(argv=launch.argv))
        journal = Journal(self._folder / "live" / uid, entry)
        run = self._runs[uid] = (PtyRun if spec.on_pty else PipedRun)(self.context, uid, journal, flags)
        self._closed.append(closed := asyncio.Event())
        run.on_closed = closed.set
        run.start()
        return run

    def ask(self, request, run=None):
        handler = (HANDLERS | TASKWORKER.handlers)[type(request)]
        answer = handler(RequestContext(self.context, self._runs, run.uid if run else "", None), request)
        return asyncio.create_task(asyncio.wait_for(answer, DEADLINE))

    async def close(self):
        for run in self._runs.values():
            run.stop(Cause("stop", ""), "SIGKILL")
        for closed in self._closed:
            await closed.wait()
        await self.context.tasks.cancel()
        for run in self._runs.values():
            self.context.archive.add(run.uid, run.files)
            run.delete_journal()
        self.context.archive.close()
        for descriptor in self._inflight.descriptors.values():
            os.close(descriptor)


@pytest.fixture
async def worker(tmp_path):
    worker = LocalWorker(tmp_path)
    yield worker
    await worker.close()

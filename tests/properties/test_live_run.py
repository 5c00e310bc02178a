"""Real runs in this process, under random requests and planted errors: each ends once and leaves nothing open."""

import asyncio
import os
import random
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest

from termbus._bus.home import Home
from termbus_contracts.config import Config
from termbus_contracts.launch import LaunchSpec, ProcessState
from termbus_ptyworker.pty_run import PtyRun
from termbus_runtime.background import BackgroundTasks
from termbus_taskworker.piped_run import PipedRun
from termbus_workercore.context import WorkerContext
from termbus_workercore.io.inflight import InflightTable
from termbus_workercore.io.output import Publisher
from termbus_workercore.launching.launch import resolve
from termbus_workercore.recovery.fd_store_client import DescriptorStoreClient
from termbus_workercore.recovery.journal import Journal, JournalEntry
from termbus_workercore.run.lifecycle import Cause, Effect
from termbus_workercore.storage.archive import Archive
from tests.support.stack import alive
from tests.support.waiting import DEADLINE

LINES = ["exit 3", "sleep 600", "trap '' INT TERM; sleep 600", "sleep 600 & echo left", "echo BAD >&2; sleep 600"]
FALLIBLE = [effect for effect in Effect if effect not in (Effect.KILL_TREE, Effect.REPORT_END, Effect.CLOSE)]


def open_descriptors():
    found = set()
    for path in Path("/proc/self/fd").iterdir():
        with suppress(FileNotFoundError):
            found.add((path.name, path.readlink()))
    return found


def plant_error(run, effect):
    carry_out = run._carry_out

    def carry_out_then_fail(now):
        carry_out(now)
        if now is effect:
            raise RuntimeError("planted")

    run._carry_out = carry_out_then_fail


async def live_one_life(chance, worker, flags, path, failing=None):
    command = {"argv": ["no-such-program"]} if chance.random() < 0.1 else {"shell": chance.choice(LINES)}
    on_stop = chance.choice([None, "echo safe", ["no-such-program"]])
    pty = chance.random() < 0.4
    # A run with retries is left alone until its second try, so that it has been through each effect.
    retries = 2 if failing in (Effect.CLEAN_UP, Effect.BACK_OFF) or chance.random() < 0.2 else 0
    command |= {"retries": retries, "timeout": 0.02} if retries else {"stdin": "pipe"}
    spec = LaunchSpec(id="a", pty=pty, cwd="/", grace=0.02, on_stop=on_stop, fail_on=["BAD"], **command)
    launch = resolve(spec, None, worker.config, os.environ)
    entry = JournalEntry(spec, launch, b"", flags.slot, ProcessState(argv=launch.argv))
    run = (PtyRun if pty else PipedRun)(worker, path.name, Journal(path, entry), flags)
    closed = asyncio.Event()
    run.on_closed = closed.set
    plant_error(run, failing)
    run.start()
    async with asyncio.timeout(DEADLINE):
        while retries and run.life.tries.attempt == 1 and not closed.is_set():
            await asyncio.sleep(0.01)
    for _ in range(chance.randint(1, 3)):
        await asyncio.sleep(chance.choice([0, 0, 0.002, 0.02]))
        run.stop(Cause("stop", ""), chance.choice([None, "SIGINT", "SIGKILL"]))
    await asyncio.wait_for(closed.wait(), DEADLINE)
    worker.archive.add(run.uid, run.files)
    run.delete_journal()
    return run


@pytest.mark.parametrize("seed", [1, 2])
async def test_every_run_ends_once_with_its_descriptors_closed_and_its_processes_gone(tmp_path, seed):
    chance, endings, config, inflight = random.Random(seed), Counter(), Config(), InflightTable({})
    worker = WorkerContext(
        config,
        Archive(tmp_path, config.limits, set(), pytest.fail),
        DescriptorStoreClient(Home.find(tmp_path), "worker"),
        Publisher(lambda topic, body: None, config.limits.event_bytes),
        BackgroundTasks(),
        lambda uid, state, backup: endings.update([uid] * state.ended),
        pytest.fail,
    )
    # The first start opens a descriptor that the worker keeps for good.
    await live_one_life(chance, worker, inflight.take(), tmp_path / f"{os.getpid()}-first")
    before, reasons = open_descriptors(), set()
    for number, failing in enumerate([*FALLIBLE, *FALLIBLE, *[None] * 20]):
        run = await live_one_life(chance, worker, inflight.take(), tmp_path / f"{os.getpid()}-{seed}-{number}", failing)
        assert (endings[run.uid], open_descriptors() - before) == (1, set()), run.life
        assert not (run.life.process and alive(run.life.process.pid)), run.life
        reasons.add(run.reporter.state.reason)
    worker.archive.close()
    for descriptor in inflight.descriptors.values():
        os.close(descriptor)
    assert reasons >= {"stop", "internal_error", "cannot_execute"}

import asyncio

from termbus_ptyworker import checkpointer
from tests.support.waiting import DEADLINE


async def test_idle_screens_are_all_unloaded_and_one_at_a_time(worker, monkeypatch):
    monkeypatch.setattr(checkpointer, "_COMPRESS_SECONDS", 0)
    monkeypatch.setattr(checkpointer, "_FIRST_UNLOAD_SECONDS", 0)
    monkeypatch.setattr(checkpointer, "_UNLOAD_LOCK", asyncio.Lock())
    steps, unload = [], checkpointer.Checkpointer._unload

    async def noted(self):
        steps.append("begin")
        await unload(self)
        steps.append("still loaded" if self._screen.caught_up else "unloaded")

    monkeypatch.setattr(checkpointer.Checkpointer, "_unload", noted)
    # A task, or a program that reads its terminal, would have its screen loaded again to be searched for a question.
    runs = [worker.start("sh", "-c", "seq 10000; exec sleep 600", kind="terminal") for _ in range(3)]
    all_output = sum(len(f"{number}\r\n") for number in range(1, 10001))
    async with asyncio.timeout(DEADLINE):
        while any(run.files.log.end < all_output for run in runs):
            await asyncio.sleep(0.01)
        while len(steps) < 2 * len(runs):
            # Ticks that come this fast would take a busy screen for a stalled one.
            if not any(run.screen.executor.pending for run in runs):
                for run in runs:
                    run.tick(broker_reachable=True)
            await asyncio.sleep(0.05)
    assert steps == ["begin", "unloaded"] * len(runs)
    assert not any(run.screen.caught_up for run in runs)

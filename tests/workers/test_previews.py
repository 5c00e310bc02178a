import asyncio

from termbus_ptyworker import checkpointer
from tests.support.waiting import DEADLINE


async def test_an_idle_screen_is_unloaded_and_stays_so_however_often_its_preview_is_read(worker, monkeypatch):
    monkeypatch.setattr(checkpointer, "_COMPRESS_SECONDS", 0)
    monkeypatch.setattr(checkpointer, "_FIRST_UNLOAD_SECONDS", 0)
    run = worker.start("sh", "-c", "seq 10000; exec cat", pty=True)
    all_output = sum(len(f"{number}\r\n") for number in range(1, 10001))
    async with asyncio.timeout(DEADLINE):
        while run.files.log.end < all_output or run.screen.caught_up:
            if run.files.log.end == all_output and not run.screen.executor.pending:
                run.tick(broker_reachable=True)
            await asyncio.sleep(0.05)
    for _ in range(2):
        assert (await run.screen.preview())[-2:] == ["9999", "10000"]
        assert not run.screen.caught_up

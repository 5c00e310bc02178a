"""The descriptor store reads a burst's messages in batches, and nothing that matters waits for the next."""

import asyncio
import os
import select
from contextlib import closing

import pytest

from termbus_runtime import fd_store
from termbus_runtime.fd_store import StoredDescriptors
from termbus_supervisor import descriptor_store
from tests.support.waiting import eventually


@pytest.fixture
async def connected(tmp_path, monkeypatch):
    """A store whose next batch never comes, and a worker's connection to it that it has yet to read."""
    monkeypatch.setattr(descriptor_store, "_BATCH_SECONDS", 3600)
    monkeypatch.setattr(descriptor_store, "_AFTER_STDIN_SECONDS", 3600)
    with closing(descriptor_store.DescriptorStore(tmp_path / "store", {})) as store, fd_store.open_socket() as worker:
        worker.connect(str(tmp_path / "store"))
        fd_store.send(worker, StoredDescriptors("worker"))
        yield store, worker


async def test_an_exit_code_is_kept_for_a_run_whose_message_is_still_unread(connected, tmp_path):
    store, worker = connected
    fd_store.send(worker, StoredDescriptors("first", 1))
    await eventually(lambda: list(store.entries()), "the first message")
    fd_store.send(worker, StoredDescriptors("second", 2, str(tmp_path / "exit")))
    # One turn of the loop would find the socket readable, and the next would read it.
    for _ in range(3):
        await asyncio.sleep(0)
    assert [entry.uid for entry in store.entries()] == ["first"]
    store.store_exit(2, 7)
    assert (tmp_path / "exit").read_text() == "7"


async def test_the_end_of_stdin_waits_for_no_batch(connected):
    store, worker = connected
    read, write = os.pipe()
    with open(read, "rb") as stdin:
        fd_store.send(worker, StoredDescriptors("run", 1, descriptors={"stdin": write}))
        os.close(write)
        await eventually(lambda: list(store.entries()), "the first message")
        fd_store.send(worker, StoredDescriptors("run", 1))
        await eventually(lambda: select.select([stdin], [], [], 0)[0], "the end of stdin")
        assert stdin.read() == b""

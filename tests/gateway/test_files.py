"""Files that are given to a run."""

import asyncio
import os
import shlex
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from termbus_contracts.operations.catalog import Remove, Stop
from termbus_contracts.operations.files import PutFile
from termbus_workercore.storage.pasted_files import safe_name
from tests.support.runs import refused
from tests.support.waiting import DEADLINE, until
from tests.support.web import session


async def post(http, run, name, data):
    async with http.post(f"api/runs/{run.id}/files", params={"name": name}, data=data) as response:
        return response.status, await response.json()


async def test_a_file_arrives_whole_and_private_and_goes_with_its_run(stack, http):
    run, content = stack.start("sleep", "600"), os.urandom(5 << 20)
    status, stored = await post(http, run, "my shot.log", content)
    path = Path(stored["path"])
    assert (status, path.name, shlex.split(stored["quoted"])) == (201, "my shot.log", [str(path)])
    assert path.read_bytes() == content
    assert not [it for it in (path, *path.parents) if it.is_relative_to(stack.home) and it.stat().st_mode & 0o077]

    empty = Path((await post(http, run, "my shot.log", b""))[1]["path"])
    assert (empty.read_bytes(), path.stat().st_size) == (b"", len(content))
    async with session(stack, signed_in=False) as stranger:
        assert (await post(stranger, run, "a", b"from a stranger"))[0] == 401
    assert not stack.files_holding(b"from a stranger")
    assert (await post(http, run, "", b"x"))[0] == 400

    stack.call(Stop(run.id))
    assert (await post(http, run, "late", b"x"))[0] == 409
    assert path.exists()
    stack.call(Remove(run.id))
    until(lambda: not path.parents[2].exists(), "the run's folder to go")


async def test_a_file_past_the_limit_is_refused_before_any_of_it_is_sent(stack):
    run, address = stack.shell(), urlsplit(stack.url)
    reader, writer = await asyncio.open_connection(address.hostname, address.port)
    head = f"POST /api/runs/{run.id}/files?name=big HTTP/1.1\r\nHost: {address.netloc}\r\n"
    writer.write(f"{head}Authorization: Bearer {stack.token}\r\nContent-Length: {(100 << 20) + 1}\r\n\r\n".encode())
    answer = await asyncio.wait_for(reader.readuntil(b"}"), DEADLINE)
    writer.close()
    assert answer.startswith(b"HTTP/1.1 413")
    assert b"limits.pasted_file_bytes (104857600)" in answer

    # A sender that leaves halfway leaves no file, and no error in a log.
    reader, writer = await asyncio.open_connection(address.hostname, address.port)
    writer.write(f"{head}Authorization: Bearer {stack.token}\r\nContent-Length: {2 << 20}\r\n\r\n".encode())
    writer.write(b"half" * (1 << 18))
    await writer.drain()
    await asyncio.to_thread(until, lambda: stack.files_holding(b"half" * 100), "the first part")
    writer.close()
    assert not list(stack.home.glob("**/big"))


@pytest.mark.crash
def test_parts_may_be_repeated_and_outlast_their_worker_and_the_logs_budget(cold_stack):
    cold_stack.configure("[limits]\npasted_file_bytes = 6\nworker_log_bytes = 4096")
    stack = cold_stack.up()
    run = stack.shell()

    def put(offset, data, upload="a", size=6):
        return stack.call(PutFile(run.id, upload, "notes", size, offset, data)).path

    assert put(0, b"left", upload="abandoned") is None
    (abandoned,) = stack.home.glob("**/abandoned")
    os.utime(abandoned, (0, 0))
    assert [put(0, b"ab"), put(2, b"cd"), put(0, b"ab")] == [None] * 3
    assert not abandoned.exists()
    with refused("CONFLICT", "only 4 have arrived"):
        put(5, b"f")
    with refused("INVALID", "past the file's `size`"):
        put(4, b"efg")
    with refused("TOO_LARGE", "limits.pasted_file_bytes"):
        put(0, b"a", upload="b", size=7)
    stack.crash("ptyworker-1")
    path = Path(put(4, b"ef"))
    assert put(4, b"ef") == str(path)

    stack.type(run, "seq 5000; exit\r")
    stack.wait(run)
    until(lambda: not list(path.parents[2].glob("*.log")), "the log to make room")
    assert path.read_bytes() == b"abcdef"


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("Café 図 (2).png", "Café 図 (2).png"),
        ("../../up", ".._.._up"),
        ("..", "file"),
        ("a\r\n\x1b[201~$(b)`c`'\\.txt", "a___[201__(b)_c___.txt"),
        ("é" * 100 + ".png", "é" * 58 + ".png"),
    ],
)
def test_a_name_stays_one_harmless_word_of_a_path(name, stored):
    assert safe_name(name) == stored

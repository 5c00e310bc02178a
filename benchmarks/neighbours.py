"""Typing in one shell while another run or client takes all that it can."""

import asyncio
import json
import multiprocessing
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import aiohttp
import msgpack
import zmq

from benchmarks.bench import SHELL, Bench, services
from benchmarks.figures import Row, Samples
from benchmarks.shell_socket import Address, connect
from termbus_contracts.config import MIB

_SECONDS = 5.0
_KEY_PAUSE_SECONDS = 0.02
_TARGET_SECONDS = 0.25
_TARGET_BYTES = 200e6
_HISTORY_BYTES = 10**9
_PROGRESS = """yes '{"type":"progress","current":1}' >&$TERMBUS_RECORDS_FD"""


class Target(NamedTuple):
    """What a neighbour's process needs of connection.json."""

    control: str
    url: str
    token: str


Client = Callable[[Target], None]
"""It runs in a process of its own until it is killed, and raises if it gets a wrong answer."""


def _request(op: str, **args: object) -> bytes:
    return bytes(msgpack.packb({"v": 1, "op": op, "args": args, "ref": 1}))


def _dealer(target: Target, frame: bytes, count: int) -> zmq.Socket[bytes]:
    dealer: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.DEALER)
    dealer.rcvhwm, dealer.sndhwm = 1, 0
    dealer.connect(target.control)
    for _ in range(count):
        dealer.send(frame, copy=False)
    return dealer


def _keep_asking(frame: bytes, in_flight: int, codes: set[str | None], target: Target) -> None:
    dealer = _dealer(target, frame, in_flight)
    while True:
        error = msgpack.unpackb(dealer.recv()).get("error", {})
        assert error.get("code") in codes, error
        dealer.send(frame, copy=False)


def _ask_once(frame: bytes, count: int, target: Target) -> None:
    with _dealer(target, frame, count):
        time.sleep(3600)


def _keep_posting(body: object, target: Target) -> None:
    http, text = HTTPConnection(urlsplit(target.url).netloc), json.dumps(body)
    while True:
        began = time.perf_counter()
        http.request("POST", "/api/runs", text, {"Authorization": f"Bearer {target.token}"})
        response = http.getresponse()
        error = response.read()
        assert response.status == 400, error
        assert time.perf_counter() - began < 1, "the refusal was slow"


def _flood_page_socket(target: Target) -> None:
    async def flood() -> None:
        frame = msgpack.packb({"type": "ack", "topic": "term:none:data", "view": 1, "count": 1})
        async with (
            aiohttp.ClientSession(headers={"Authorization": f"Bearer {target.token}"}) as http,
            http.ws_connect(f"{target.url}api/ws") as socket,
        ):
            while True:
                await socket.send_bytes(frame)

    asyncio.run(flood())


def _slow_screen(stack: Any) -> Client:
    run = stack.start(shell=r"""yes "$(printf '\033[2J\033#8')" """, pty=True, cols=1000, rows=1000)
    return partial(_keep_asking, _request("snapshot", id=run.id), 1, {None, "BUSY"})


def _records(stack: Any) -> Client:
    return partial(_keep_asking, _request("wait", id=stack.start(shell=_PROGRESS, pty=True).id), 1, set())


def _nested_maps(megabytes: int, codes: set[str | None], stack: Any) -> Client:
    return partial(_keep_asking, _request("run", argv=[[{}] * 50_000] * 20 * megabytes), 4, codes)


def _unread_replies(stack: Any) -> Client:
    run = stack.wait(stack.start("head", "-c", str(2 * MIB), "/dev/zero"))
    return partial(_ask_once, _request("read", id=run.id), 400)


def _many_terminals(stack: Any) -> Client:
    return partial(_ask_once, _request("run", argv=["cat"], kind="terminal", cwd=str(stack.root)), 300)


def _many_searches(stack: Any) -> Client:
    run = stack.start(shell=r"""yes "$(printf 'a\033[1;1Hb\033]0;\a')" | head -c 2000000; exec sleep 600""", pty=True)
    return partial(_keep_asking, _request("expect", id=run.id, text="never", since=0), 200, {"TIMEOUT"})


def _long_listings(stack: Any) -> Client:
    for _ in range(30):
        stack.start("true", *["x" * 100_000] * 10)
    return partial(_keep_asking, _request("list", limit=1000), 50, {None})


def _grep_forever(target: Target) -> None:
    dealer, cursor = _dealer(target, b"", 0), None
    while True:
        dealer.send(_request("grep", pattern=r"(timeout|refused) after \d+", cursor=cursor))
        page = msgpack.unpackb(dealer.recv())["result"]
        assert not page["matches"] + page["unsearched"], page
        cursor = page["cursor"]


def _long_history(stack: Any) -> Client:
    """Half of it is with the ptyworker, which also serves the keystrokes."""
    line = r"""yes "$(printf '\033[32mINFO\033[m GET /api/orders/1234 answered 200 after 12 ms for 192.0.2.7')" """
    for pty in (True, False) * 2:
        stack.wait(stack.start(shell=f"{line} | head -c {_HISTORY_BYTES // 4}", pty=pty), timeout=600)
    return _grep_forever


_NEIGHBOURS: dict[str, Callable[[Any], Client]] = {
    "a 1000\N{MULTIPLICATION SIGN}1000 terminal that loops `ESC[2J ESC#8`, and a viewer of it": _slow_screen,
    "`yes` writing progress records": _records,
    "requests of 15 MB of nested empty maps": partial(_nested_maps, 15, {"TOO_LARGE"}),
    "the same, of 3 MB, which is within `request_bytes`": partial(_nested_maps, 3, {"INVALID"}),
    "a client that sends 400 `read`s and takes no reply": _unread_replies,
    "HTTP requests with an argv of 70,000 words": lambda stack: partial(_keep_posting, {"argv": ["x"] * 70_000}),
    "HTTP requests with `cols` of 30 digits": lambda stack: partial(_keep_posting, {"pty": True, "cols": 10**29}),
    "a client that opens 300 terminals at once": _many_terminals,
    "200 `expect`s that search one log": _many_searches,
    "a `grep` of 1 GB of logs": _long_history,
    "50 `list`s at once of runs with 1 MB commands": _long_listings,
    "a flood of small frames on the page's socket": lambda stack: _flood_page_socket,
}


def beside_neighbours(bench: Bench) -> Iterator[Row]:
    for number, (name, prepare) in enumerate(_NEIGHBOURS.items()):
        with bench.part(str(number)) as own:
            yield _measure(name, own.termbus(), prepare)


def _measure(name: str, stack: Any, prepare: Callable[[Any], Client]) -> Row:
    shell = stack.start(*SHELL, pty=True, stop_signals=["SIGHUP"])
    before = {process.pid: process.memory_info().rss for process in services(stack)}
    neighbour = _running(prepare(stack), Target(stack.connection["control"], stack.url, stack.token))
    echoes = asyncio.run(_type(Address("termbus", f"{stack.url}api/runs/{shell.id}/ws", stack.token), neighbour))
    after = {process.pid for process in services(stack)}
    growth = max(_peak_memory(pid) - before[pid] for pid in after & before.keys())
    replaced = len(before.keys() - after)
    return Row(
        f"keystroke echo beside {name}",
        echoes.summary("ms", 1000),
        "",
        f"slowest {max(echoes) * 1000:.0f} ms; a service grew by {growth / 1e6:.0f} MB; {replaced} replaced",
        f"under {_TARGET_SECONDS * 1000:.0f} ms and {_TARGET_BYTES / 1e6:.0f} MB; none",
        max(echoes) < _TARGET_SECONDS and growth < _TARGET_BYTES and not replaced,
        max(echoes) * 1000,
        " ms",
    )


@contextmanager
def _running(client: Client, target: Target) -> Iterator[None]:
    context = multiprocessing.get_context("spawn")
    process = context.Process(target=_announce_and_run, args=(client, target, started := context.Event()))
    process.start()
    try:
        assert started.wait(30)
        yield
        assert process.is_alive(), "the neighbour got a wrong answer"
    finally:
        process.kill()
        process.join()


def _announce_and_run(client: Client, target: Target, started: Any) -> None:
    started.set()
    client(target)


async def _type(address: Address, neighbour: AbstractContextManager[None]) -> Samples:
    samples = Samples()
    async with connect(address) as shell:
        with neighbour:
            deadline = time.perf_counter() + _SECONDS
            while time.perf_counter() < deadline:
                await asyncio.sleep(_KEY_PAUSE_SECONDS)
                began = time.perf_counter()
                await shell.send("x")
                await shell.until(b"x")
                samples.append(time.perf_counter() - began)
    return samples


def _peak_memory(pid: int) -> int:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) << 10 for line in lines if line.startswith("VmHWM"))

"""Floods, echoes and attaching, as a WebSocket client sees them."""

import asyncio
import multiprocessing
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.synchronize import Event
from pathlib import Path
from typing import Any

from benchmarks.bench import LOG_BYTES, SHELL, Bench
from benchmarks.figures import Row, Samples, against_release, interleave, times
from benchmarks.shell_socket import Address, connect
from termbus_contracts.operations.catalog import Remove
from termbus_contracts.operations.output import Expect

_KEYS = 100
# About a fast typist's pace, and so past any batching that a server does.
_KEY_PAUSE_SECONDS = 0.02

# A service that dies sooner after its start is taken for one in a crash loop, and its successor is held back.
_HEALTHY_SECONDS = 3.5

OpenShell = Callable[[], Any]


def address_of(stack: Any, run: Any) -> Address:
    return Address("termbus", f"{stack.url}api/runs/{run.id}/ws", stack.token)


def _shell_openers(bench: Bench) -> dict[str, OpenShell]:
    """For each server, a context manager that gives the address of a new shell."""
    stacks = {"termbus": bench.termbus()} | ({"release": bench.release()} if bench.options.release else {})
    ports = {"ttyd": bench.ttyd(), "terminado": bench.terminado()}

    @contextmanager
    def ours(stack: Any) -> Iterator[Address]:
        run = stack.start(*SHELL, pty=True, stop_signals=["SIGHUP"])
        yield address_of(stack, run)
        stack.call(Remove(run.id, force=True))

    @contextmanager
    def theirs(server: str) -> Iterator[Address]:
        yield Address(server, f"http://127.0.0.1:{ports[server]}/ws")

    openers: dict[str, OpenShell] = {name: partial(ours, stack) for name, stack in stacks.items()}
    return openers | {server: partial(theirs, server) for server in ports}


async def flood_seconds(address: Address, log: Path) -> float:
    expected = (await asyncio.to_thread(log.read_bytes)).replace(b"\n", b"\r\n")
    async with connect(address) as shell:
        began = time.perf_counter()
        await shell.send(f"cat {log}; echo END$?\r")
        parts = await shell.until(b"END0")
        seconds = time.perf_counter() - began
    assert expected in b"".join(parts), f"{address.server} lost bytes"
    return seconds


def flood(bench: Bench) -> Iterator[Row]:
    def through(open_shell: OpenShell) -> float:
        with open_shell() as address:
            return LOG_BYTES / asyncio.run(flood_seconds(address, bench.log)) / 1e6

    contenders: dict[str, Callable[[], float]] = {
        name: partial(through, at) for name, at in _shell_openers(bench).items()
    }
    rates = interleave(contenders | {"bare PTY": partial(_bare_rate, bench.log)}, bench.rounds)
    ours, release = rates.pop("termbus"), rates.pop("release", None)
    ratio, share = ours.median / rates["ttyd"].median, ours.median / rates["bare PTY"].median
    yield Row(
        "`cat` of a 36 MB coloured log in a PTY task, every byte to a WebSocket",
        ours.summary("MB/s"),
        "; ".join(f"{name} {samples.summary('MB/s')}" for name, samples in rates.items()),
        f"{times(ratio)} ttyd, {share:.0%} of a bare PTY",
        f"at least {times(1.1)} ttyd",
        ratio >= 1.1,
        ratio,
    )
    yield from against_release(ours, release, "MB/s", higher_is_better=True)


def _bare_rate(log: Path) -> float:
    master, slave = os.openpty()
    began = time.perf_counter()
    with subprocess.Popen(["cat", log], stdout=slave), open(master, "rb", buffering=0) as reader, suppress(OSError):
        os.close(slave)
        while reader.read(1 << 16):
            pass
    return LOG_BYTES / (time.perf_counter() - began) / 1e6


def echo(bench: Bench) -> Iterator[Row]:
    openers = _shell_openers(bench)

    async def median_echo(address: Address) -> float:
        samples = Samples()
        async with connect(address) as shell:
            for _ in range(_KEYS):
                await asyncio.sleep(_KEY_PAUSE_SECONDS)
                began = time.perf_counter()
                await shell.send("x")
                await shell.until(b"x")
                samples.append(time.perf_counter() - began)
        return samples.median

    def quiet(open_shell: OpenShell) -> float:
        with open_shell() as address:
            return asyncio.run(median_echo(address))

    def beside_a_flood(open_shell: OpenShell) -> float:
        with open_shell() as address, _flooding(address, bench.log):
            return quiet(open_shell)

    relay = Address("relay", f"http://127.0.0.1:{bench.relay()}/ws")
    floor = {"a bare relay through three processes": lambda: asyncio.run(median_echo(relay))}
    for work, measure, target in (("quiet", quiet, 3), ("while another terminal floods", beside_a_flood, 3.5)):
        contenders = {name: partial(measure, open_shell) for name, open_shell in openers.items()}
        echoes = interleave(contenders | (floor if measure is quiet else {}), bench.rounds)
        ours, release = echoes.pop("termbus"), echoes.pop("release", None)
        ratio = ours.median / echoes["ttyd"].median
        theirs = "; ".join(f"{name} {samples.summary('ms', 1000)}" for name, samples in echoes.items())
        yield Row(
            f"keystroke echo at the socket, {work}",
            ours.summary("ms", 1000),
            theirs,
            f"{times(ratio)} ttyd",
            f"within {times(target)}",
            ratio <= target,
            ratio,
        )
        yield from against_release(ours, release, "ms", 1000)


@contextmanager
def _flooding(address: Address, log: Path) -> Iterator[None]:
    """Its reader is another process, so that it does not hold up the one that measures."""
    context = multiprocessing.get_context("spawn")
    reader = context.Process(target=_read_flood, args=(address, log, flowing := context.Event()))
    reader.start()
    try:
        assert flowing.wait(30)
        yield
    finally:
        reader.kill()
        reader.join()


def _read_flood(address: Address, log: Path, flowing: Event) -> None:
    async def read() -> None:
        async with connect(address) as shell:
            await shell.send(f"while cat {log}; do :; done\r")
            await shell.until(b"INFO")
            flowing.set()
            while True:
                await shell.receive()

    asyncio.run(read())


def pause(bench: Bench) -> Iterator[Row]:
    stacks = {"termbus": bench.termbus(), "release": bench.release()}
    shells = {name: address_of(stack, stack.start(*SHELL, pty=True)) for name, stack in stacks.items()}

    async def seconds(name: str, service: str) -> float:
        async with connect(shells[name]) as shell:
            await asyncio.sleep(_HEALTHY_SECONDS)
            began = time.perf_counter()
            os.kill(stacks[name].service(service).pid, signal.SIGKILL)
            await shell.send("x")
            await shell.until(b"x")
            return time.perf_counter() - began

    for service in ("ptyworker-1", "broker"):
        took = interleave({name: lambda n=name, s=service: asyncio.run(seconds(n, s)) for name in stacks}, bench.rounds)
        ratio, theirs = took["termbus"].median / took["release"].median, took["release"].summary("ms", 1000)
        work, ours = f"a shell's pause when {service} is killed", took["termbus"].summary("ms", 1000)
        yield Row(work, ours, f"the release {theirs}", times(ratio), "at most a third", ratio <= 1 / 3, ratio)


def attach(bench: Bench) -> Iterator[Row]:
    stack = bench.termbus()

    def after(size: int) -> Address:
        line = f"while cat {bench.log}; do :; done | head -c {size}; printf '\\033[0m\\n\\n$ '; exec cat"
        run = stack.start(shell=line, kind="terminal")
        while stack.get(run).end_offset < size:
            time.sleep(0.5)
        stack.call(Expect(run.id, idle=3))
        return address_of(stack, run)

    async def seconds(address: Address) -> float:
        began = time.perf_counter()
        async with connect(address):
            return time.perf_counter() - began

    addresses = {"10 MB": after(10**7), "1 GB": after(10**9)}
    took = interleave(
        {name: lambda at=at: asyncio.run(seconds(at)) for name, at in addresses.items()}, 5 * bench.rounds
    )  # type: ignore[misc]
    ratio = took["1 GB"].median / took["10 MB"].median
    yield Row(
        "attaching to a terminal with full scrollback, after it printed 1 GB",
        took["1 GB"].summary("ms", 1000),
        f"after 10 MB {took['10 MB'].summary('ms', 1000)}",
        times(ratio),
        "within 20%",
        abs(ratio - 1) <= 0.2,
        ratio,
    )

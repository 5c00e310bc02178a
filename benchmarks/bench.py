"""What one benchmark has to work with: a folder, and termbus and its peers, which are stopped when it ends."""

import os
import random
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from benchmarks.figures import Samples, interleave
from tests.support.installs import Venv, build_release
from tests.support.stack import TERMBUS, Stack
from tests.support.waiting import until

SHELL = ["env", "PS1=$ ", "bash", "--norc", "--noediting"]
LOG_BYTES = 36_000_000

_SLOW_ROUNDS = 3
_LEVELS = ("\x1b[32mINFO \x1b[0m", "\x1b[33mWARN \x1b[0m", "\x1b[1;31mERROR\x1b[0m", "\x1b[2mDEBUG\x1b[0m")
_WORDS = ("request", "served", "cache", "miss", "retry", "worker", "query", "rows", "socket", "closed", "in", "for")


class Options(NamedTuple):
    rounds: int
    runs: int
    release: bool


class Bench(ExitStack[None]):
    def __init__(self, folder: Path, options: Options) -> None:
        super().__init__()
        self.folder = folder
        self.options = options
        self.rounds = options.rounds
        self.command = TERMBUS
        """The program that is measured."""

    def part(self, name: str) -> "Bench":
        """One with a folder of its own, which can end before this one."""
        (folder := self.folder / name).mkdir()
        return Bench(folder, self.options)

    def interleave_slow(self, contenders: Mapping[str, Callable[[], float]]) -> dict[str, Samples]:
        """For a peer that takes a quarter of a minute or more a round."""
        if self.options.runs > 1:
            return interleave(contenders, 1, warm_up=False)
        return interleave(contenders, min(self.rounds, _SLOW_ROUNDS))

    @cached_property
    def log(self) -> Path:
        """A coloured log, the same in every run."""
        rng, lines, size = random.Random(1), [], 0
        while size < LOG_BYTES:
            words, module = " ".join(rng.choices(_WORDS, k=rng.randint(3, 9))), rng.choice(_WORDS)
            lines.append(f"\x1b[90m{len(lines):09}\x1b[0m {rng.choice(_LEVELS)} \x1b[36m{module}\x1b[0m {words}\n")
            size += len(lines[-1])
        (path := self.folder / "coloured.log").write_text("".join(lines))
        return path

    @cached_property
    def release_venv(self) -> Any:
        return Venv(self.folder / "release-venv").install(build_release())

    def release(self, config: str = "") -> Any:
        return self.termbus("release", config, self.release_venv.termbus)

    def termbus(self, name: str = "termbus", config: str = "", command: str = "") -> Any:
        (folder := self.folder / name).mkdir()
        stack = Stack(folder, command or self.command)
        stack.configure(config)
        self.callback(stack.close)
        return stack.up()

    def daemon(self, *argv: str | Path, **env: str) -> subprocess.Popen[bytes]:
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(argv, env=os.environ | env, stdin=quiet, stdout=quiet, stderr=quiet)
        self.callback(process.wait)
        self.callback(process.terminate)
        return process

    def ttyd(self) -> int:
        port = free_port()
        # A page that lags in a flood answers pings late, and ttyd would hang up on it.
        options = ("--writable", "--ping-interval", "600", "-t", "rendererType=dom")
        self.daemon("ttyd", "-i", "127.0.0.1", "-p", str(port), *options, *SHELL)
        return _listening(port)

    def terminado(self) -> int:
        port = free_port()
        self.daemon(sys.executable, Path(__file__).with_name("terminado_server.py"), str(port), *SHELL)
        return _listening(port)

    def relay(self) -> int:
        port = free_port()
        self.daemon(sys.executable, Path(__file__).with_name("relay_server.py"), str(port), self.folder, *SHELL)
        return _listening(port)


def services(stack: Any) -> list[psutil.Process]:
    """With the fork server."""
    return list(stack.own_processes())


def idle_share(stack: Any, seconds: float) -> float:
    """The share of a core that the services use in the next so many seconds."""
    ours = services(stack)
    used = sum(sum(process.cpu_times()[:2]) for process in ours)
    time.sleep(seconds)
    return float(sum(sum(process.cpu_times()[:2]) for process in ours) - used) / seconds


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _listening(port: int) -> int:
    until(lambda: accepts(port), f"a peer on port {port}")
    return port

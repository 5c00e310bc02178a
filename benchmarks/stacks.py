"""Stacks: starting in order, merging a flood of lines, watching many files, and a crash loop."""

import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.bench import Bench, accepts, free_port, idle_share
from benchmarks.figures import Row, interleave, timed, times
from tests.support.stack import TERMBUS
from tests.support.waiting import until

_CHAIN = 5
_POLL_SECONDS = 0.005
_PROCESSES = 20
_LINES = 50_000
_FILES = 50_000
_FILES_IN_A_FOLDER = 20
_SETTLE_SECONDS = 10
_IDLE_SECONDS = 30

_SERVER = """\
import os, socket, time
time.sleep(0.2)
server = socket.create_server(("127.0.0.1", int(os.environ["PORT"])))
while True:
    server.accept()[0].close()
"""


def chain(bench: Bench) -> Iterator[Row]:
    stack, argv = bench.termbus(), [sys.executable, "-I", "-S", "server.py"]
    (stack.root / "server.py").write_text(_SERVER)
    (stack.root / "termbus.toml").write_text(
        "".join(
            f'[processes.s{number}]\nargv = {argv}\nport = "auto"\nready = {{ port = true }}\n'
            f"needs = {[f's{number - 1}'] if number else []}\n"
            for number in range(_CHAIN)
        )
    )

    def ours() -> float:
        took = timed(lambda: stack.cli("stack", "up", "-b"))
        stack.cli("stack", "down")
        return took

    def script() -> float:
        with ExitStack() as servers:
            began = time.perf_counter()
            for _ in range(_CHAIN):
                port = free_port()
                server = subprocess.Popen(argv, cwd=stack.root, env=stack.env | {"PORT": str(port)})
                servers.enter_context(server)
                servers.callback(server.kill)
                while not accepts(port):
                    time.sleep(_POLL_SECONDS)
            return time.perf_counter() - began

    # This verb asks for nothing that takes time.
    start = partial(timed, lambda: stack.cli("stack", "ls"))
    took = interleave({"termbus": ours, "script": script, "start": start}, bench.rounds)
    beyond = took["termbus"].median - took["start"].median - took["script"].median
    yield Row(
        "a chain of five servers, each listening after 0.2 s, through `stack up -b`",
        took["termbus"].summary("s"),
        f"a script that polls {took['script'].summary('s')}, and the command's start {took['start'].summary('s')}",
        f"{beyond:.2f} s more",
        "within 0.4 s",
        beyond <= 0.4,
        beyond,
        " s",
    )


def merged_output(bench: Bench) -> Iterator[Row]:
    """honcho ends all processes when one exits, so each stays, and the time is that until the last line is read."""
    stack = bench.termbus()
    line = f"seq -f 'line %g of a process that has much to say' {_LINES}; exec sleep 600"
    (stack.root / "Procfile").write_text("".join(f"p{number}: {line}\n" for number in range(_PROCESSES)))
    commands = {
        "termbus": [TERMBUS, "stack", "up", "--auto-ports"],
        "honcho": [str(Path(sys.executable).with_name("honcho")), "start"],
    }
    took = bench.interleave_slow({name: partial(_read_all, stack, argv) for name, argv in commands.items()})
    speed, theirs = took["honcho"].median / took["termbus"].median, f"honcho {took['honcho'].summary('s')}"
    work = f"{_PROCESSES} processes that each print {_LINES:,} lines, merged into a pipe"
    yield Row(
        work, took["termbus"].summary("s"), theirs, f"{times(speed)} faster", "faster, no line lost", speed > 1, speed
    )


def _read_all(stack: Any, argv: list[str]) -> float:
    quiet, last, began = subprocess.DEVNULL, f"| line {_LINES} ".encode(), time.perf_counter()
    with subprocess.Popen(
        argv, cwd=stack.root, env=stack.env, stdin=quiet, stdout=subprocess.PIPE, stderr=quiet, bufsize=0
    ) as command:
        assert command.stdout
        output, finished = bytearray(), 0
        while finished < _PROCESSES:
            data = command.stdout.read(1 << 20)
            assert data, f"{argv[0]} ended early"
            start = max(len(output) - len(last) + 1, 0)
            output += data
            finished += output.count(last, start)
        took = time.perf_counter() - began
        command.terminate()
        output += command.stdout.read()
    lines = (line.partition(b"| line ") for line in bytes(output).splitlines())
    numbers = Counter(rest.split()[0] for _, found, rest in lines if found)
    assert numbers == {str(number + 1).encode(): _PROCESSES for number in range(_LINES)}, f"{argv[0]} lost lines"
    return took


def idle_watching(bench: Bench) -> Iterator[Row]:
    stack = bench.termbus()
    for number in range(_FILES):
        folder = stack.root / "src" / f"p{number % _PROCESSES}" / str(number // (_PROCESSES * _FILES_IN_A_FOLDER))
        folder.mkdir(parents=True, exist_ok=True)
        (last := folder / f"{number}.py").touch()
    (stack.root / "termbus.toml").write_text(
        "".join(
            f'[processes.p{number}]\nargv = ["sleep", "600"]\nwatch = ["src/p{number}/**/*.py"]\n'
            for number in range(_PROCESSES)
        )
    )
    stack.cli("stack", "up", "-b")
    time.sleep(_SETTLE_SECONDS)
    share = idle_share(stack, _IDLE_SECONDS)
    # A watch that does not work would be cheap too.
    last.write_text("changed")
    until(lambda: f"{last.name} changed" in stack.cli("stack", "status").stdout, "a restart")
    work = f"an idle stack of {_PROCESSES}, watching {_FILES:,} files"
    yield Row(work, f"{share:.2%} of a core", "", "", "under 1%", share < 0.01, share * 100, "%")


def crash_loop(bench: Bench) -> Iterator[Row]:
    stack = bench.termbus()
    (stack.root / "Procfile").write_text("loop: exit 1\n")
    stack.cli("stack", "up", "-b", check=False)
    time.sleep(_SETTLE_SECONDS)
    share = idle_share(stack, _IDLE_SECONDS)
    assert "exited with code 1" in stack.cli("stack", "status").stdout
    work = "a stack whose process has been crashing for 10 s"
    yield Row(work, f"{share:.2%} of a core", "", "", "under 1%", share < 0.01, share * 100, "%")

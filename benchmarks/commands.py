"""Shell integration: what a command, a flood and a shell's start cost with it, and how soon a wait is noticed."""

import asyncio
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import termbus
from benchmarks.bench import LOG_BYTES, Bench
from benchmarks.figures import Row, interleave, timed, times
from benchmarks.sockets import address_of, flood_seconds
from termbus_contracts.operations.catalog import Remove, Wait

_PROMPT = "ready$"
_START_UP_FILES = {
    "bash": (".bashrc", f"PS1='{_PROMPT} '"),
    "zsh": (".zshrc", f"PS1='{_PROMPT} '"),
    "fish": (".config/fish/config.fish", f"function fish_prompt; echo '{_PROMPT} '; end"),
    "pwsh": (".config/powershell/profile.ps1", f"function prompt {{ '{_PROMPT} ' }}"),
}
_PAUSE_SECONDS = 0.02
_KEY = "Z"
# pwsh takes over half a second to start, give or take 30 ms. With 70 starts, a median is good to about 5 ms.
_STARTS_A_ROUND = 10


def shell_integration(bench: Bench) -> Iterator[Row]:
    stacks = {"with": bench.termbus(), "without": bench.termbus("plain", "shell_integration = false")}
    yield _exec(bench, stacks["with"])
    yield _flood(bench, stacks)
    for shell in _START_UP_FILES:
        yield _start(bench, stacks, shell)


def noticing_a_wait(bench: Bench) -> Iterator[Row]:
    stack = bench.termbus()
    (stack.root / "file").touch()
    questions = {
        "`read -p`": ["bash", "-c", "read -p 'go on? '"],
        "`input()`": [sys.executable, "-c", "input('go on? ')"],
        "`rm -i`": ["rm", "-i", "file"],
        "a password": [sys.executable, "-c", "import getpass; getpass.getpass()"],
    }

    def seconds(argv: list[str]) -> float:
        began = time.perf_counter()
        run = stack.call(Wait(stack.start(*argv, pty=True).id, timeout=30, until="waiting"))
        took = time.perf_counter() - began
        assert run.substate == "waiting", f"{argv[0]} did not ask"
        stack.call(Remove(run.id, force=True))
        return took

    took = interleave({name: partial(seconds, argv) for name, argv in questions.items()}, bench.rounds)
    slowest = max(max(samples) for samples in took.values())
    work = f"from starting a task that asks until it is `waiting`, the slowest for {', '.join(questions)}"
    yield Row(work, f"{slowest:.2f} s", "", "", "within 1 s", slowest <= 1, slowest, " s")


def _exec(bench: Bench, stack: Any) -> Row:
    def after_a_pause(work: Any) -> float:
        time.sleep(_PAUSE_SECONDS)
        return timed(work)

    with termbus.Client(stack.home) as client:
        shell = client.handle(stack.shell().id)
        contenders = {"exec": partial(shell.exec, "true"), "bash": partial(subprocess.run, ["bash", "-c", "true"])}
        took = interleave({name: partial(after_a_pause, work) for name, work in contenders.items()}, 20 * bench.rounds)
    more, theirs = took["exec"].median - took["bash"].median, f"`bash -c true` {took['bash'].summary('ms', 1000)}"
    work, ours = "`exec true` in a warm shell, through the library", took["exec"].summary("ms", 1000)
    return Row(work, ours, theirs, f"{more * 1000:.1f} ms more", "within 10 ms", more < 0.01, more * 1000, " ms")


def _flood(bench: Bench, stacks: dict[str, Any]) -> Row:
    def rate(stack: Any) -> float:
        run = stack.shell()
        seconds = asyncio.run(flood_seconds(address_of(stack, run), bench.log))
        stack.call(Remove(run.id, force=True))
        return LOG_BYTES / seconds / 1e6

    rates = interleave({name: partial(rate, stack) for name, stack in stacks.items()}, 3 * bench.rounds)
    ratio, theirs = rates["with"].median / rates["without"].median, f"without {rates['without'].summary('MB/s')}"
    work = "the 36 MB flood in bash, with shell integration"
    return Row(work, rates["with"].summary("MB/s"), theirs, times(ratio), "within 3%", ratio >= 0.97, ratio)


def _start(bench: Bench, stacks: dict[str, Any], shell: str) -> Row:
    name, text = _START_UP_FILES[shell]
    for stack in stacks.values():
        (path := stack.user_home / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        # fish would otherwise make completions from every manual page.
        (stack.user_home / ".cache/fish/generated_completions").mkdir(parents=True, exist_ok=True)

    def seconds(stack: Any) -> float:
        began = time.perf_counter()
        run = stack.start(
            shutil.which(shell),
            kind="terminal",
            env={"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"},
        )
        stack.expect(run, _PROMPT)
        stack.type(run, _KEY)
        stack.expect(run, _KEY)
        took = time.perf_counter() - began
        stack.call(Remove(run.id, force=True))
        return took

    took = interleave({name: partial(seconds, stack) for name, stack in stacks.items()}, _STARTS_A_ROUND * bench.rounds)
    more, theirs = took["with"].median - took["without"].median, f"without {took['without'].summary('ms', 1000)}"
    work, ours = f"opening {shell} with shell integration, until it echoes a key", took["with"].summary("ms", 1000)
    return Row(work, ours, theirs, f"{more * 1000:.0f} ms more", "within 20 ms", more <= 0.02, more * 1000, " ms")

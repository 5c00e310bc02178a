"""Many small tasks, one huge one, and the command line's start-up."""

import os
import shlex
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from benchmarks.bench import Bench, services
from benchmarks.figures import Row, against_release, interleave, timed, times
from tests.support.waiting import until

_TASKS = 200
_AT_ONCE = 4
_DISK_RUNS = 500
_GIGABYTE = 10**9


def _run(*argv: str | Path, env: dict[str, str] | None = None) -> str:
    done = subprocess.run(argv, env=os.environ | (env or {}), check=True, capture_output=True, stdin=subprocess.DEVNULL)
    return done.stdout.decode()


def _through_the_library(python: str, stack: Any, *wrapper: str) -> float:
    client = Path(__file__).with_name("small_tasks_client.py")
    return float(_run(*wrapper, python, "-P", client, str(_TASKS), "four", env={"TERMBUS_HOME": str(stack.home)}))


def many_small(bench: Bench) -> Iterator[Row]:
    config = f"[groups]\nfour = {_AT_ONCE}"
    ours = partial(_through_the_library, sys.executable, bench.termbus(config=config))
    contenders = {"termbus": ours}
    if bench.options.release:
        contenders["release"] = partial(_through_the_library, bench.release_venv.python, bench.release(config))
    spool = {"TS_SOCKET": str(bench.folder / "tsp"), "TMPDIR": str(bench.folder), "TS_SLOTS": str(_AT_ONCE)}
    bench.callback(_run, "tsp", "-K", env=spool)
    pueue = {name: str(bench.folder) for name in ("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR")}
    bench.daemon("pueued", **pueue)
    until(
        lambda: (
            not subprocess.run(
                ["pueue", "parallel", str(_AT_ONCE)], env=os.environ | pueue, capture_output=True
            ).returncode
        )
    )

    def through(add: str, wait: str, env: dict[str, str]) -> None:
        """From one shell, which is the quickest way to call a command 200 times."""
        _run("sh", "-ec", f"for n in $(seq {_TASKS}); do {add} true; done >/dev/null; {wait}", env=env)

    def spooler() -> None:
        through("tsp", "tsp -w; while tsp | grep -Eq 'running|queued'; do :; done; tsp -C", spool)

    took = interleave(contenders | {"task-spooler": partial(timed, spooler)}, bench.rounds)
    slow = bench.interleave_slow(
        {"termbus": ours, "pueue": lambda: timed(lambda: through("pueue add", "pueue wait; pueue clean", pueue))}
    )
    work = "200 `true` tasks through the library, four at a time"
    ratio = took["termbus"].median / took["task-spooler"].median
    theirs = f"task-spooler {took['task-spooler'].summary('s')}"
    yield Row(work, took["termbus"].summary("s"), theirs, times(ratio), f"within {times(2)}", ratio <= 2, ratio)
    yield from against_release(took["termbus"], took.get("release"), "s")
    speed = slow["pueue"].median / slow["termbus"].median
    theirs = f"pueue {slow['pueue'].summary('s')}"
    yield Row(
        "the same",
        slow["termbus"].summary("s"),
        theirs,
        f"{times(speed)} faster",
        f"at least {times(20)}",
        speed >= 20,
        speed,
    )


def other_traits(bench: Bench) -> Iterator[Row]:
    """A worker has to fork for a run whose traits are not its own, unless only ignored signals differ."""
    ours = partial(_through_the_library, sys.executable, bench.termbus(config=f"[groups]\nfour = {_AT_ONCE}"))
    took = interleave({"plain": ours} | {it: partial(ours, it) for it in ("nohup", "nice")}, bench.rounds)
    for wrapper in ("nohup", "nice"):
        ratio, theirs = took[wrapper].median / took["plain"].median, f"without {took['plain'].summary('s')}"
        work = f"200 `true` tasks from a script under `{wrapper}`"
        yield Row(work, took[wrapper].summary("s"), theirs, times(ratio), "within 20%", ratio <= 1.2, ratio)


def gigabyte(bench: Bench) -> Iterator[Row]:
    stack, path = bench.termbus(), bench.folder / "gigabyte"
    with path.open("wb") as file:
        for _ in range(_GIGABYTE // 10**6):
            file.write(os.urandom(10**6))
    ours = [bench.command, "run", "--", "cat", str(path)]
    assert _run("sh", "-c", f"{shlex.join(ours)} | cksum", env=stack.env) == _run("sh", "-c", f"cksum < {path}")

    def rate(argv: list[str]) -> float:
        began = time.perf_counter()
        assert int(_run("sh", "-c", f"{shlex.join(argv)} | wc -c", env=stack.env)) == _GIGABYTE
        return _GIGABYTE / (time.perf_counter() - began) / 1e6

    rates = interleave({"termbus": partial(rate, ours), "pipe": partial(rate, ["cat", str(path)])}, bench.rounds)
    share, theirs = rates["termbus"].median / rates["pipe"].median, f"a plain pipe {rates['pipe'].summary('MB/s')}"
    yield Row(
        "1 GB through `termbus run -- cat`",
        rates["termbus"].summary("MB/s"),
        theirs,
        f"{share:.0%}",
        "at least 30%",
        share >= 0.3,
        share * 100,
        "%",
    )
    growth = _largest_growth(bench.termbus("fresh"), ours) / 1e6
    yield Row(
        "the same, most growth in any process", f"{growth:.0f} MB", "", "", "under 50 MB", growth < 50, growth, " MB"
    )


def _largest_growth(stack: Any, argv: list[str]) -> int:
    """The command's own growth counts from its size when it runs `sleep`."""
    sizes: defaultdict[object, list[int]] = defaultdict(list)
    for command in ([argv[0], "run", "--", "sleep", "0.5"], argv):
        with psutil.Popen(command, env=stack.env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as client:
            threading.Thread(target=_discard, args=(client.stdout,)).start()
            watched, peaks = {"client": client} | {it.pid: it for it in services(stack)}, defaultdict[object, int](int)
            with suppress(psutil.Error):
                while client.poll() is None:
                    for name, process in watched.items():
                        peaks[name] = max(peaks[name], process.memory_info().rss)
                    time.sleep(0.01)
        for name, peak in peaks.items():
            sizes[name].append(peak)
    return max(busy - idle for idle, busy in sizes.values())


def _discard(stream: Any) -> None:
    with suppress(ValueError):
        while stream.read1(1 << 20):
            pass


def listing(bench: Bench) -> Iterator[Row]:
    stack = bench.termbus()
    for _ in range(100):
        stack.wait(stack.start("true"))
    commands = {
        "`termbus ls`": [bench.command, "ls"],
        "`termbus run -- true`": [bench.command, "run", "--", "true"],
        "python": [sys.executable, "-c", "import zmq, msgpack"],
    }
    took = interleave(
        {name: partial(timed, partial(_run, *argv, env=stack.env)) for name, argv in commands.items()}, 5 * bench.rounds
    )
    theirs = f"`python -c 'import zmq, msgpack'` {took['python'].summary('ms', 1000)}"
    for work, target in (("`termbus ls`", 2), ("`termbus run -- true`", 1.7)):
        ratio, ours = took[work].median / took["python"].median, took[work].summary("ms", 1000)
        yield Row(
            f"{work}, whole process", ours, theirs, times(ratio), f"within {times(target)}", ratio <= target, ratio
        )


def disk(bench: Bench) -> Iterator[Row]:
    stack, used = bench.termbus(), []
    for count in (1, _DISK_RUNS):
        for _ in range(count):
            stack.wait(stack.start("echo", "one line"))
        # That empties the catalog's write-ahead log.
        stack.down()
        used.append(sum(path.lstat().st_blocks * 512 for path in stack.home.rglob("*")))
        stack.up()
    each = (used[1] - used[0]) / _DISK_RUNS / 1000
    yield Row("disk for a run that prints one line", f"{each:.1f} kB", "", "", "under 10 kB", each < 10, each, " kB")

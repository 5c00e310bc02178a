"""A thousand terminals, full scrollback, and a long history."""

import os
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import psutil
from msgspec import structs

from benchmarks.bench import SHELL, Bench, idle_share, services
from benchmarks.figures import Row, Samples, interleave, timed, times
from termbus._bus.bus import Bus
from termbus._bus.home import Home
from termbus_broker.catalog.activity import ActivityLog
from termbus_broker.catalog.database import Database
from termbus_broker.catalog.runs import RunEntry
from termbus_broker.scheduling.registry import Registry
from termbus_contracts.config import Config
from termbus_contracts.operations.catalog import GetStatus, ListRuns
from termbus_contracts.operations.output import GetScreen
from termbus_runtime.problems import Problems
from tests.support.waiting import until

_SETTLE_SECONDS = 20
_IDLE_SECONDS = 30
_SAMPLE = 50
_SEARCHES = 21


def _megabytes(processes: list[psutil.Process]) -> float:
    return sum(process.memory_full_info().pss for process in processes) / 1e6


def idle_terminals(bench: Bench) -> Iterator[Row]:
    stack = bench.termbus()
    time.sleep(_SETTLE_SECONDS / 4)
    memory = _megabytes(services(stack))
    yield Row(
        "all services, idle, memory (PSS)", f"{memory:.0f} MB", "", "", "under 100 MB", memory < 100, memory, " MB"
    )
    opening = [timed(lambda: stack.expect(stack.start(*SHELL, kind="terminal"), "$ ")) for _ in range(1000)]
    time.sleep(_SETTLE_SECONDS)
    share = idle_share(stack, _IDLE_SECONDS)
    memory = _megabytes(services(stack))
    yield Row(
        "1,000 idle terminals, memory (PSS)", f"{memory:.0f} MB", "", "", "under 300 MB", memory < 300, memory, " MB"
    )
    yield Row("the same, processor", f"{share:.2%} of a core", "", "", "under 1%", share < 0.01, share * 100, "%")
    first, last = Samples(opening[:_SAMPLE]), Samples(opening[-_SAMPLE:])
    ratio, theirs = last.median / first.median, f"the first {_SAMPLE} {first.summary('ms', 1000)}"
    work = f"the same, opening one of the last {_SAMPLE}, to its prompt"
    yield Row(work, last.summary("ms", 1000), theirs, times(ratio), f"under {times(2)}", ratio < 2, ratio)


def full_scrollback(bench: Bench) -> Iterator[Row]:
    """tmux's memory depends on the width and on how full the rows are."""
    yield _scrollback_of(bench, 80, f"head -n 6000 {bench.log}")
    yield _scrollback_of(bench, 120, f"paste -d ' ' - - <{bench.log} | head -n 6000")


def _scrollback_of(bench: Bench, cols: int, fill: str) -> Row:
    stack, line = bench.termbus(f"termbus-{cols}"), f"{fill}; echo END; exec cat"
    (config := bench.folder / "tmux.conf").write_text(f"set -g history-limit 5000\nset -g default-size {cols}x24\n")

    def tmux(*arguments: str) -> str:
        argv = ["tmux", "-S", str(bench.folder / f"tmux-{cols}"), "-f", str(config), *arguments]
        return subprocess.run(argv, check=True, capture_output=True, text=True).stdout

    bench.callback(tmux, "kill-server")
    for number in range(200):
        stack.expect(run := stack.start(shell=line, kind="terminal", cols=cols), "END")
        tmux("new-session", "-d", "-s", f"s{number}", line)
        until(lambda: "END" in tmux("capture-pane", "-p", "-t", f"s{number}"))  # noqa: B023
    time.sleep(_SETTLE_SECONDS)
    ours, theirs = _megabytes(services(stack)), _megabytes([psutil.Process(int(tmux("display", "-p", "#{pid}")))])
    assert stack.call(GetScreen(run.id, history=5000)).text.count("\n") >= 5000
    # It would share pages with the next one, which lowers that one's PSS.
    stack.down()
    work, share = f"200 idle terminals with full scrollback, {cols} columns, memory (PSS)", ours / theirs
    return Row(
        work, f"{ours:.0f} MB", f"tmux {theirs:.0f} MB", f"{share:.0%}", "under 30%", share < 0.3, share * 100, "%"
    )


def long_history(bench: Bench) -> Iterator[Row]:
    stacks = {"100": _with_history(bench, 100), "100,000": _with_history(bench, 100_000)}

    def start_up(stack: Any) -> float:
        stack.down()
        return timed(stack.up)

    measures: dict[str, tuple[Callable[[Any], float], int]] = {
        "`termbus ls`": (lambda stack: timed(lambda: stack.cli("ls")), 3),
        "`termbus run -- true`": (lambda stack: timed(lambda: stack.cli("run", "--", "true")), 3),
        "`termbus up`": (start_up, 1),
    }
    for work, (measure, more) in measures.items():
        took = interleave({name: partial(measure, stack) for name, stack in stacks.items()}, more * bench.rounds)
        ours, theirs = took["100,000"].summary("ms", 1000), f"with 100 {took['100'].summary('ms', 1000)}"
        ratio = took["100,000"].median / took["100"].median
        yield Row(
            f"{work} with 100,000 ended runs", ours, theirs, times(ratio), f"within {times(1.5)}", ratio <= 1.5, ratio
        )
    yield _beside_a_search(stacks["100,000"])


def _beside_a_search(stack: Any) -> Row:
    """The broker passes each key on, so one that waits for a search shows as the time of any short request."""

    def slowest_status() -> float:
        with ThreadPoolExecutor(1) as pool, Bus(Home.find(stack.home)) as searcher:
            searcher.call(GetStatus())
            search, took = pool.submit(searcher.call, ListRuns(search="no such text")), [0.0]
            while not search.done():
                took.append(timed(lambda: stack.call(GetStatus())))
        return max(took)

    slowest = Samples(slowest_status() for _ in range(_SEARCHES))
    work = "the slowest request to the broker during `ls SEARCH` of 100,000 runs"
    return Row(
        work, slowest.summary("ms", 1000), "", "", "under 5 ms", slowest.median < 0.005, slowest.median * 1000, " ms"
    )


def _with_history(bench: Bench, count: int) -> Any:
    """One real run of `true`, which leaves no files, entered again and again through the broker's own code."""
    stack = bench.termbus(f"history-{count}")
    stack.cli("run", "--id", "first", "--", "true")
    stack.down()
    db, config = Database(stack.home / "catalog.db", Problems()), Config()
    activity = ActivityLog(db, config.limits.activity_entries, lambda topic, body: None)
    registry = Registry(db, config, activity, lambda topic, body: None)
    first = registry.get("first")
    stored = registry.specs.find(first.seq)
    for _ in range(count - 1):
        ended = structs.replace(first.run, id=registry.table.new_id(), ended_at=time.time())
        queued = structs.replace(ended, status="queued", started_at=None, ended_at=None)
        registry.add(entry := RunEntry(registry.table.next_seq(), os.urandom(12).hex(), queued), stored)
        registry.change(entry, ended)
        if entry.seq % 1000 < 2:
            db.commit()
    db.close()
    return stack.up()

import argparse
import os
import platform
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil

from benchmarks import browser, commands, crashes, neighbours, scale, sockets, stacks, tasks
from benchmarks.bench import Bench, Options
from benchmarks.figures import Row, median_run, with_release

Benchmark = Callable[[Bench], Iterator[Row]]


def _repeated_on_release(benchmark: Benchmark) -> Benchmark:
    """On request it is run again with the release in termbus's place. One after the other, they share no memory."""

    def rows(bench: Bench, name: str, command: str) -> list[Row]:
        with bench.part(name) as part:
            part.command = command
            return list(benchmark(part))

    def both(bench: Bench) -> Iterator[Row]:
        if not bench.options.release:
            return benchmark(bench)
        return map(with_release, rows(bench, "a", bench.command), rows(bench, "b", bench.release_venv.termbus))

    return both


BENCHMARKS: dict[str, Benchmark] = {
    "flood": sockets.flood,
    "browser": _repeated_on_release(browser.pages),
    "echo": sockets.echo,
    "neighbours": neighbours.beside_neighbours,
    "attach": _repeated_on_release(sockets.attach),
    "pause": sockets.pause,
    "tasks": tasks.many_small,
    "traits": tasks.other_traits,
    "pipe": _repeated_on_release(tasks.gigabyte),
    "ls": _repeated_on_release(tasks.listing),
    "disk": _repeated_on_release(tasks.disk),
    "idle": _repeated_on_release(scale.idle_terminals),
    "scrollback": _repeated_on_release(scale.full_scrollback),
    "history": scale.long_history,
    "chain": stacks.chain,
    "merged": stacks.merged_output,
    "watching": stacks.idle_watching,
    "crashloop": stacks.crash_loop,
    "commands": commands.shell_integration,
    "waiting": commands.noticing_a_wait,
    "chaos": crashes.random_kills,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description="Prints a Markdown table.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(BENCHMARKS)} (default: all)")
    parser.add_argument("--rounds", type=int, default=7, help="the samples behind a figure, in one run (default: 7)")
    parser.add_argument("--runs", type=int, default=1, help="print each row's median run, and its range (default: 1)")
    parser.add_argument("--release", action="store_true", help="compare with the release, wherever it can do the work")
    given = parser.parse_args()
    if unknown := set(given.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {unknown.pop()}")
    if min(given.rounds, given.runs) < 1:
        parser.error("--rounds and --runs must be at least 1")
    memory = psutil.virtual_memory().total / 2**30
    print(f"{os.cpu_count()} cores, {memory:.0f} GiB, {platform.platform()}, Python {platform.python_version()}\n")
    print("| work | termbus | compared with | result | target | met |\n|---|---|---|---|---|---|", flush=True)
    options = Options(given.rounds, given.runs, given.release)
    measured: defaultdict[tuple[str, int], list[Row]] = defaultdict(list)
    for run in range(1, options.runs + 1):
        for name in dict.fromkeys(given.names or BENCHMARKS):
            with tempfile.TemporaryDirectory(prefix="bench-") as folder, Bench(Path(folder), options) as bench:
                for number, row in enumerate(BENCHMARKS[name](bench)):
                    measured[name, number].append(row)
                    if options.runs > 1:
                        print(f"run {run}: {row}", file=sys.stderr)
                    if run == options.runs:
                        print(median_run(measured[name, number]), flush=True)


if __name__ == "__main__":
    main()

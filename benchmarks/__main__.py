import argparse
import os
import platform
import tempfile
from pathlib import Path

import psutil

from benchmarks import browser, commands, crashes, neighbours, scale, sockets, stacks, tasks
from benchmarks.bench import Bench

BENCHMARKS = {
    "flood": sockets.flood,
    "browser": browser.pages,
    "echo": sockets.echo,
    "neighbours": neighbours.beside_neighbours,
    "attach": sockets.attach,
    "pause": sockets.pause,
    "tasks": tasks.many_small,
    "pipe": tasks.gigabyte,
    "ls": tasks.listing,
    "disk": tasks.disk,
    "idle": scale.idle_terminals,
    "scrollback": scale.full_scrollback,
    "history": scale.long_history,
    "chain": stacks.chain,
    "merged": stacks.merged_output,
    "watching": stacks.idle_watching,
    "commands": commands.shell_integration,
    "chaos": crashes.random_kills,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description="Prints a Markdown table.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(BENCHMARKS)} (default: all)")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {unknown.pop()}")
    memory = psutil.virtual_memory().total / 2**30
    print(f"{os.cpu_count()} cores, {memory:.0f} GiB, {platform.platform()}, Python {platform.python_version()}\n")
    print("| work | termbus | compared with | result | target | met |\n|---|---|---|---|---|---|")
    for name in options.names or BENCHMARKS:
        with tempfile.TemporaryDirectory(prefix="bench-") as folder, Bench(Path(folder), options.rounds) as bench:
            for row in BENCHMARKS[name](bench):
                print(row, flush=True)


if __name__ == "__main__":
    main()

"""Prints what screens cost, as JSON: `python -m tests.screens.measure [memory | speed]`."""

import json
import sys
import time

import psutil

from termbus_contracts.escapes.queries import QueryFilter
from termbus_contracts.themes import THEMES
from termbus_ptyworker.screen import open_screen

LOG_LINE = b"\x1b[32m2024-01-01 12:00:00\x1b[0m \x1b[1;34mINFO\x1b[0m request %d was handled with status ok\r\n"
GREP_LINE = b"\x1b[32m\x1b[K%d\x1b[m\x1b[K: a line of source code with a \x1b[01;31m\x1b[Kmatch\x1b[m\x1b[K in it\r\n"
LINK_LINE = b"\x1b]8;;file:///a/b/%d\x1b\\some file name here\x1b]8;;\x1b\\ text\r\n"
BATCH = 64 * 1024


def lines(template, count):
    return b"".join(template % number for number in range(count))


def screen_after(output):
    screen = open_screen(80, 24, 5000, THEMES["dark"])
    screen.feed(output)
    screen.compress()
    return screen


def memory():
    figures, screens = {}, []
    for name, count, output in (("1000 idle, MB", 1000, b"$ "), ("200 full, MB", 200, lines(LOG_LINE, 7000))):
        before = psutil.Process().memory_info().rss
        screens += [screen_after(output) for _ in range(count)]
        for screen in screens[-40:]:
            screen.snapshot()
        figures[name] = (psutil.Process().memory_info().rss - before) / 1e6
    return figures


def best_seconds(call, arguments):
    def seconds():
        start = time.process_time()
        for argument in arguments:
            call(argument)
        return time.process_time() - start

    return min(seconds() for _ in range(3))


def megabytes_a_second(feed, output):
    batches = [output[start : start + BATCH] for start in range(0, len(output), BATCH)]
    return len(output) / 1e6 / best_seconds(feed, batches)


def speed():
    log, screen = lines(LOG_LINE, 400_000), screen_after(b"")
    return {
        "keystroke, us": best_seconds(screen.feed, [b"a"] * 100_000) * 10,
        "yes, MB/s": megabytes_a_second(screen.feed, b"y\r\n" * 3_000_000),
        "grep --color, MB/s": megabytes_a_second(screen.feed, lines(GREP_LINE, 100_000)),
        "coloured log, MB/s": megabytes_a_second(screen.feed, log),
        "full snapshot, ms": best_seconds(type(screen).snapshot, [screen]) * 1000,
        "snapshot of links, ms": best_seconds(type(screen).snapshot, [screen_after(lines(LINK_LINE, 7000))]) * 1000,
        "filter on the log, MB/s": megabytes_a_second(QueryFilter().feed, log),
    }


if __name__ == "__main__":
    for part in sys.argv[1:] or ["memory", "speed"]:
        figures = {"memory": memory, "speed": speed}[part]()
        print(json.dumps({name: round(value, 1) for name, value in figures.items()}))

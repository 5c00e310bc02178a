"""What verbs print: tables on a terminal, tab-separated lines in a pipe, and JSON."""

import json
import os
import sys
import time
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import msgspec

from termbus import Gap
from termbus_cli.safe_text import visible
from termbus_contracts.runs import Run

if TYPE_CHECKING:
    from rich.table import Table

_COLOURS = {
    **dict.fromkeys(("running", "starting", "scheduled"), "cyan"),
    **dict.fromkeys(("queued", "blocked", "restarting"), "yellow"),
    **dict.fromkeys(("succeeded", "ready"), "green"),
    **dict.fromkeys(("failed", "lost"), "red"),
}
_UNITS = (("d", 86400), ("h", 3600), ("m", 60), ("s", 1))
# These columns are cut short on a narrow terminal. The others hold ids and states, which are needed whole.
_TRUNCATED_COLUMNS = ("NAME", "COMMAND", "ROOT", "LABEL", "NOTE", "PROCESS", "FOLDER", "LINE")
# These go on in the next line, since their end matters as much as their start.
_WRAPPED_COLUMNS = ("REASON",)


def print_line(line: str) -> None:
    _write(line + "\n")


def _write(text: str) -> None:
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except OSError as error:
        error.filename = "the output"
        raise


def print_notice(message: str) -> None:
    """Print a message from termbus itself on stderr, apart from the data."""
    print(f"termbus: {visible(message)}", file=sys.stderr, flush=True)


def print_json(value: object, *, one_line: bool = False) -> None:
    print_line(json.dumps(msgspec.to_builtins(value), indent=None if one_line else 2))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    if sys.stdout.isatty():
        from rich.console import Console

        Console().print(make_table(headings, rows))
    else:
        _write("".join("\t".join(map(format_cell, row)) + "\n" for row in rows))


def make_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> "Table":
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(heading, no_wrap=heading not in _TRUNCATED_COLUMNS + _WRAPPED_COLUMNS)
    for row in rows:
        # Rich reads a plain string as markup, but not a Text.
        texts = [Text(format_cell(value), no_wrap=True, overflow="ellipsis") for value in row]
        for heading, text in zip(headings, texts, strict=True):
            if heading in ("STATUS", "STATE"):
                text.stylize(_COLOURS.get(text.plain, "dim"))
            elif heading in _WRAPPED_COLUMNS:
                text.no_wrap, text.overflow = False, "fold"
        table.add_row(*texts)
    return table


def format_cell(value: object) -> str:
    return "-" if value is None or value == "" else visible(str(value))


def command_line(argv: Sequence[str]) -> str:
    import shlex

    return shlex.join(argv)


def format_time(seconds: float) -> str:
    """Local time: for a person on a terminal, and as one word in a pipe."""
    when = time.localtime(seconds)
    if not sys.stdout.isatty():
        return time.strftime("%Y-%m-%dT%H:%M:%S", when)
    return time.strftime("%H:%M:%S" if when[:3] == time.localtime()[:3] else "%b %d %H:%M", when)


def format_duration(run: Run) -> str | None:
    return None if run.started_at is None else format_seconds((run.ended_at or time.time()) - run.started_at)


def format_seconds(seconds: float) -> str:
    for (unit, size), (smaller, smaller_size) in pairwise(_UNITS):
        if seconds >= size:
            return f"{int(seconds // size)}{unit}{int(seconds % size // smaller_size):02}{smaller}"
    return f"{max(seconds, 0):.1f}s"


def signal_or_code(run: Run) -> str | int | None:
    return run.signal or run.exit_code


def terminal_size() -> tuple[int, int]:
    """The columns and rows of this command's terminal, or 80 and 24 if it has none."""
    for descriptor in (1, 2, 0):
        try:
            cols, rows = os.get_terminal_size(descriptor)
        except OSError:
            continue
        if cols and rows:
            return cols, rows
    return 80, 24


def print_gap(run: Run, gap: Gap) -> None:
    print_notice(f"{gap.end - gap.offset} bytes of the output of run {run.id} are no longer in its log")


def print_problems(run: Run) -> None:
    """Print what an ended run's exit code and output do not show: warnings, missing output, an unusual ending."""
    for warning in run.warnings:
        print_notice(f"run {run.id}: {warning}")
    if run.incomplete:
        print_notice(f"run {run.id}: some of its input or output may be missing")
    if run.status != "succeeded" and run.reason not in ("exit_code", "signal"):
        print_notice(f"run {run.id} {run.status}: {run.message or run.reason}")

"""termbus wait"""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import get_args

import click

from termbus import Client
from termbus_cli.arguments import Duration, any_run, find_run, json_option
from termbus_cli.printing import (
    format_duration,
    make_table,
    print_json,
    print_line,
    print_notice,
    print_problems,
    signal_or_code,
)
from termbus_contracts.errors import TermbusError
from termbus_contracts.exit_codes import TIMED_OUT, exit_status
from termbus_contracts.operations.catalog import Get, Until
from termbus_contracts.runs import Run

_REDRAW_SECONDS = 0.25
_BAR_CELLS = 12
# Rows kept free for the heading, the summary and the prompt that follows them.
_SPARE_ROWS = 3


@click.command("wait")
@click.argument("ids", metavar="ID...", nargs=-1, required=True, shell_complete=any_run)
@click.option("--timeout", type=Duration(), help="Give up after this long, with exit code 124. The runs go on.")
@click.option("--any", "first", is_flag=True, help="Wait only for the first of them, and print its id.")
@click.option(
    "--until", type=click.Choice(get_args(Until)), default="ended", help="Also return once a run has this substate."
)
@json_option
def command(ids: tuple[str, ...], timeout: float | None, first: bool, until: Until, as_json: bool) -> None:
    """Wait until runs have ended, are waiting for a person, or are idle at a prompt.

    The exit code is 0 if all succeeded or have that substate, and otherwise that of the first other one, as for `run`.

    \b
    Examples:
      termbus wait build
      termbus wait --timeout 1h $(termbus ls -lq --group encode)
      termbus attach $(termbus wait --any --until waiting review tests)
    """
    deadline = math.inf if timeout is None else time.monotonic() + timeout
    with Client() as client:
        runs = [find_run(client, id) for id in ids]
        if first:
            arrived = _wait_for_first(client, runs, until, timeout)
        elif len(runs) > 1 and sys.stderr.isatty() and until == "ended":
            with _progress(client, runs) as redraw:
                arrived = _wait_for_all(client, runs, until, deadline, redraw)
        else:
            arrived = _wait_for_all(client, runs, until, deadline, None)
        runs = [*arrived.values()] if first and arrived else [arrived.get(it.id) or client.get(it.id) for it in runs]
    if as_json:
        print_json(runs)
    if late := [run.id for run in runs if not run.ended and run.id not in arrived]:
        print_notice(f"not {until} after {timeout:g} s: {' '.join(late)}")
        sys.exit(TIMED_OUT)
    if first and not as_json:
        print_line(runs[0].id)
    ended = [run for run in runs if run.ended]
    for run in ended:
        print_problems(run)
    sys.exit(next(filter(None, map(exit_status, ended)), 0))


def _wait_for_first(client: Client, runs: list[Run], until: Until, timeout: float | None) -> dict[str, Run]:
    with _unless_timed_out():
        run = client.wait_any([run.id for run in runs], timeout, until=until)
        return {run.id: run}
    return {}


def _wait_for_all(
    client: Client, runs: list[Run], until: Until, deadline: float, redraw: Callable[[], None] | None
) -> dict[str, Run]:
    """By id, the runs that got there in time. `runs` is kept up to date, for `redraw`."""
    arrived = {run.id: run for run in runs if run.ended}
    for index, run in enumerate(runs):
        while run.id not in arrived:
            left = max(deadline - time.monotonic(), 0)
            seconds = min(left, _REDRAW_SECONDS) if redraw else left
            with _unless_timed_out():
                runs[index] = arrived[run.id] = client.wait(
                    run.id, None if seconds == math.inf else seconds, until=until
                )
            if redraw:
                redraw()
            if not left:
                break
    return arrived


@contextmanager
def _unless_timed_out() -> Iterator[None]:
    try:
        yield
    except TermbusError as error:
        if error.code != "TIMEOUT":
            raise


@contextmanager
def _progress(client: Client, runs: list[Run]) -> Iterator[Callable[[], None]]:
    from rich.console import Console, Group
    from rich.live import Live

    console = Console(stderr=True)
    drawn_at = -math.inf

    def draw() -> None:
        nonlocal drawn_at
        drawn_at = time.monotonic()
        # When not all fit, those that succeeded are left out first.
        by_interest = sorted(range(len(runs)), key=lambda index: (runs[index].ended, runs[index].status == "succeeded"))
        shown = sorted(by_interest[: max(console.height - _SPARE_ROWS, 1)])
        for index in shown:
            if not runs[index].ended:
                runs[index] = client.call(Get(runs[index].id))
        table = make_table(("ID", "STATUS", "EXIT", "TIME", "NAME", "NOTE"), [_row(runs[index]) for index in shown])
        live.update(Group(table, f"{sum(run.ended for run in runs)} of {len(runs)} ended"), refresh=True)

    with Live(console=console, auto_refresh=False, redirect_stdout=False, redirect_stderr=False) as live:
        draw()
        yield lambda: draw() if time.monotonic() - drawn_at >= _REDRAW_SECONDS else None
        draw()


def _row(run: Run) -> tuple[object, ...]:
    progress = {} if run.ended else run.progress or {}
    words = [progress.get("message") or run.message or ""]
    if (total := progress.get("total")) and total > 0:
        share = min(max((progress.get("current") or 0) / total, 0), 1)
        words.insert(0, f"[{'#' * round(share * _BAR_CELLS):<{_BAR_CELLS}}] {share:.0%}")
    return run.id, run.status, signal_or_code(run), format_duration(run), run.name, " ".join(words)

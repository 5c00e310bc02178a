"""Letting the user pick a running run from a list."""

import os

import click

from termbus import Client
from termbus_cli.printing import command_line, format_duration, print_table
from termbus_cli.viewer import interactive
from termbus_contracts.errors import TermbusError
from termbus_contracts.runs import Run


def pick_run(client: Client) -> Run:
    if not interactive():
        raise click.UsageError("Name a run. Picking one from a list needs a terminal.")
    runs = [run for run in client.runs(status="running", limit=None) if run.id != os.environ.get("TERMBUS_RUN_ID")]
    if not runs:
        raise TermbusError("NOT_FOUND", "nothing is running: open a terminal with `termbus attach NAME --create`")
    runs.sort(key=lambda run: run.kind != "terminal")
    rows = [
        (number, run.name, run.id, run.kind, format_duration(run), run.current_dir or run.cwd, command_line(run.argv))
        for number, run in enumerate(runs, 1)
    ]
    print_table(("#", "NAME", "ID", "KIND", "TIME", "FOLDER", "COMMAND"), rows)
    number: int = click.prompt("Attach to", default=1, type=click.IntRange(1, len(runs)))
    return runs[number - 1]

"""What a verb prints when it has started a run in the background."""

import sys

from termbus import Client
from termbus_cli.paused_groups import print_if_paused
from termbus_cli.printing import print_json, print_line, print_notice, print_problems
from termbus_contracts.exit_codes import exit_status
from termbus_contracts.runs import Run


def print_started(client: Client, run: Run, as_json: bool) -> None:
    """Print the id. For a run that could not start, also say why, and exit with its code."""
    if as_json:
        print_json(run)
    else:
        print_line(run.id)
    if run.ended and run.started_at is None:
        print_problems(run)
        sys.exit(exit_status(run))
    for warning in run.warnings:
        print_notice(f"run {run.id}: {warning}")
    print_if_paused(client, run)

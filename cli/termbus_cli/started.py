"""What a verb says when it has started a run and does not stay for it."""

import sys

from termbus.results import exit_status
from termbus_cli.printing import note, print_json, report, say
from termbus_contracts.runs import Run


def print_started(run: Run, as_json: bool) -> None:
    """Print the id. For a run that could not start, also say why, and exit with its code."""
    if as_json:
        print_json(run)
    else:
        say(run.id)
    if run.ended and run.started_at is None:
        report(run)
        sys.exit(exit_status(run))
    for warning in run.warnings:
        note(f"run {run.id}: {warning}")

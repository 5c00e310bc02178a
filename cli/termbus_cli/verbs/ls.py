"""termbus ls"""

import sys
from typing import Any

import click

from termbus import Client
from termbus_cli.arguments import any_workspace, json_option
from termbus_cli.printing import print_json, print_line, print_notice
from termbus_cli.run_list import RECENT, fetch_runs, print_runs, recent_runs
from termbus_contracts.operations.catalog import ListRuns
from termbus_contracts.runs import LIVE, TRANSITIONS


@click.command("ls")
@click.argument("search", required=False)
@click.option("-a", "--all", "everything", is_flag=True, help="List every run that matches.")
@click.option("-n", "--limit", type=click.IntRange(1), metavar="N", help=f"List the newest N. [default: {RECENT}]")
@click.option("-l", "--live", is_flag=True, help="List all that are queued or running.")
@click.option("--waiting", is_flag=True, help="List all that are waiting for a person.")
@click.option("-s", "--status", multiple=True, type=click.Choice(list(TRANSITIONS)), help="Only with this status.")
@click.option("-k", "--kind", type=click.Choice(["task", "terminal"]), help="Only of this kind.")
@click.option("-g", "--group", help="Only in this group.")
@click.option("-w", "--workspace", metavar="ID", shell_complete=any_workspace, help="Only in this workspace.")
@click.option("-q", "--quiet", is_flag=True, help="Print only the ids.")
@json_option
def command(everything: bool, limit: int | None, live: bool, quiet: bool, as_json: bool, **filters: Any) -> None:
    """List runs, newest first.

    By default these are the newest ones, and all older ones that are still running. SEARCH is text that the id, the
    name or the command must contain. In a pipe, the fields are separated by tabs and there is no heading.

    \b
    Examples:
      termbus ls
      termbus ls --waiting
      termbus ls --status failed pytest
      termbus rm $(termbus ls -aq --status succeeded)
    """
    filters["status"] = [*filters["status"], *(LIVE if live else ())]
    request = ListRuns(substate="waiting" if filters.pop("waiting") else None, **filters)
    everything |= bool(request.substate)
    with Client() as client:
        runs, more = fetch_runs(client, request, limit) if everything or live or limit else recent_runs(client, request)
        if as_json:
            print_json(runs)
        elif not quiet and request.substate and not runs:
            if sys.stdout.isatty():
                print_notice("no run is waiting")
        elif not quiet:
            print_runs(client, runs, more and not limit)
        elif runs:
            print_line("\n".join(run.id for run in runs))

"""termbus group"""

import sys

import click

from termbus import Client
from termbus_cli.arguments import completer, json_option
from termbus_cli.printing import print_json, print_notice, print_table
from termbus_contracts.operations.groups import Group, ListGroups

_any_group = completer(lambda _: ListGroups(), lambda found: [(it.name, f"limit {it.limit}") for it in found.groups])


@click.command("group")
@click.argument("name", required=False, shell_complete=_any_group)
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Let N of its runs go at once, until --reset.")
@click.option("--pause", is_flag=True, help="Start none of its queued runs.")
@click.option("--resume", is_flag=True, help="Start its queued runs again.")
@click.option("--reset", is_flag=True, help="Go back to the config's limit.")
@json_option
def command(name: str | None, limit: int | None, pause: bool, resume: bool, reset: bool, as_json: bool) -> None:
    """List the groups that runs queue in, or pause or resize one.

    A change takes effect at once, and outlasts restarts. It stops no run that is running.

    \b
    Examples:
      termbus group
      termbus group encode --limit 4
      termbus group deploy --pause
    """
    changing = limit or pause or resume or reset
    if changing and name is None:
        raise click.UsageError("Name the group to change. `termbus group` lists them.")
    if pause and resume:
        raise click.UsageError("Give --pause or --resume, not both.")
    with Client() as client:
        if name is None:
            groups = client.groups()
        elif changing:
            groups = [client.update_group(name, limit=limit, paused=pause if pause or resume else None, reset=reset)]
        else:
            groups = [client.get_group(name)]
    if as_json:
        print_json(groups if name is None else groups[0])
    elif groups:
        print_table(("GROUP", "STATE", "RUNNING", "QUEUED", "LIMIT", "OVERRIDDEN"), map(_row, groups))
    elif sys.stdout.isatty():
        print_notice("no groups: queue a run in one with `termbus run --group NAME`")


def _row(group: Group) -> tuple[object, ...]:
    state = "paused" if group.paused else "active"
    return group.name, state, group.running, group.queued, group.limit, "yes" if group.overridden else "no"

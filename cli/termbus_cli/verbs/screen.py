"""termbus screen"""

import click

from termbus import Client
from termbus_cli.arguments import any_run, find_run, json_option
from termbus_cli.printing import print_json, print_line
from termbus_contracts.operations.output import GetScreen


@click.command("screen")
@click.argument("id", shell_complete=any_run)
@click.option("--history", type=click.IntRange(0), default=0, metavar="N", help="Add N lines of scrollback above it.")
@click.option("-J", "--join", is_flag=True, help="Print a line that wraps over several rows as one.")
@json_option
def command(id: str, history: int, join: bool, as_json: bool) -> None:
    """Print what is on a terminal's screen, as plain text.

    \b
    Examples:
      termbus screen editor
      termbus screen db --history 200 --join | grep ERROR
    """
    with Client() as client:
        screen = client.call(GetScreen(find_run(client, id).id, history, join))
    if as_json:
        print_json(screen)
    else:
        print_line(screen.text.rstrip("\n"))
